import numpy as np
import openslide
import pytest
import tifffile
from PIL import Image
from slides.made import GLASS, PINK, noise, png

from raterflow.errors import UserError
from raterflow.slides.grid import Window
from raterflow.slides.reading import images
from raterflow.slides.reading.images import Slide
from raterflow.slides.reading.tissue import overview_of, plain_mask

HALF_MICRON = {"resolution": (2e4, 2e4), "resolutionunit": "centimeter"}


@pytest.fixture
def real(shared_data):
    return shared_data / "slides"


def test_a_real_slide_has_its_own_size_and_openslides_pixels(real):
    path = real / "wsi_small" / "cmu-1-small-region.svs"
    slide = Slide(path)
    assert (slide.size, slide.scanned_at) == ((2220, 2967), 0.499)
    assert slide.size_at(2) == (553, 740)
    theirs = openslide.OpenSlide(path).read_region((1000, 900), 0, (300, 200)).convert("RGB")
    assert np.array_equal(slide.read(Window(1000, 900, 300, 200), 0.499), theirs)


@pytest.mark.parametrize("pixel_size", [0.5, 0.7, 1, 3])
def test_a_pixel_is_the_same_from_any_window(real, pixel_size):
    slide = Slide(real / "wsi_small" / "tcga-cr-7395-01a-01-ts1.svs", 0.5)
    whole = Window(0, 0, *slide.size_at(pixel_size))
    part = Window(whole.width // 3, whole.height // 4, 301, 203)
    first = slide.read(whole, pixel_size)[part.within(whole).slices]
    assert first.std() > 5
    assert np.array_equal(first, slide.read(part, pixel_size))


def test_every_format_gives_the_same_pixels_and_pixel_size(tmp_path):
    pixels = noise(300, 280)
    tifffile.imwrite(tmp_path / "tiled.tif", pixels, tile=(64, 64), **HALF_MICRON)
    tifffile.imwrite(tmp_path / "strips.tif", pixels, compression="lzw", **HALF_MICRON)
    png(tmp_path / "plain.png", pixels, dpi=(50_800, 50_800))
    png(
        tmp_path / "alpha.png",
        np.dstack([pixels, np.full((280, 300), 255, "u1")]),
        dpi=(50_800,) * 2,
    )
    slides = [Slide(path) for path in sorted(tmp_path.iterdir())]
    assert [slide.scanned_at for slide in slides] == [0.5] * 4
    for slide in slides:
        assert np.array_equal(slide.read(Window(0, 0, 300, 280), 0.5), pixels)
        assert np.array_equal(
            slide.read(Window(3, 5, 90, 70), 1.3), slides[0].read(Window(3, 5, 90, 70), 1.3)
        )


def test_a_mark_stays_in_place_when_resampled(tmp_path):
    pixels = np.zeros((900, 900, 3), np.uint8)
    pixels[600:660, 300:330] = 255
    small = Slide(png(tmp_path / "a.png", pixels), 0.3).read(Window(0, 0, 270, 270), 1)[..., 0]
    rows, columns = np.nonzero(small > 127)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (180, 197, 90, 98)


def test_past_its_edge_an_image_is_mirrored(tmp_path):
    pixels = noise(40, 30)
    read = Slide(png(tmp_path / "a.png", pixels), 1).read(Window(-8, 0, 16, 30), 1)
    assert np.array_equal(read[:, :8], pixels[:, 7::-1])


def test_a_resolution_for_screens_is_no_pixel_size(tmp_path, real):
    assert Slide(png(tmp_path / "a.jpg", noise(20, 20), dpi=(300, 300))).scanned_at == 0
    assert Slide(real / "wsi_small" / "tcga-cr-7395-01a-01-ts1.svs").scanned_at == 0


@pytest.mark.parametrize("tile", [None, (16, 16)])
@pytest.mark.parametrize("pixels", [noise(32, 32)[..., 0], noise(32, 32).astype("u2") * 16])
def test_grey_and_deep_images_are_refused(tmp_path, pixels, tile):
    tifffile.imwrite(tmp_path / "a.tif", pixels, tile=tile)
    with pytest.raises(UserError, match="not a colour image with 8 bits"):
        Slide(tmp_path / "a.tif")


def test_an_image_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(images, "MOST_PLAIN_PIXELS", 1000)
    with pytest.raises(UserError, match="past the limit of 1,000 pixels"):
        Slide(png(tmp_path / "a.png", noise(40, 30)))


@pytest.mark.parametrize("glass", [GLASS, (255, 255, 255), (232, 218, 232), (205, 205, 200)])
def test_the_plain_mask_keeps_fat_and_leaves_glass_dust_and_ink(glass):
    image = np.full((400, 400, 3), glass, np.uint8)
    image[100:200, 100:300], image[140:160, 140:160] = PINK, glass
    image[:30], image[300:303, 50:53], image[330:380, 200:300] = 255, PINK, 40
    expected = np.zeros((400, 400), np.uint8)
    expected[100:200, 100:300] = 1
    assert np.array_equal(plain_mask(image, 4), expected)


def test_real_liver_is_tissue_fat_and_all(real):
    for path in [*real.glob("heinemann_trichrome/*.png"), real / "liverquant_tiles/tile01_HE.jpg"]:
        assert overview_of(Slide(path, 0.5), 0.5).tissue.mean() > 0.9, path
    overview = overview_of(Slide(real / "wsi_small" / "cmu-1-small-region.svs"), 0.5)
    is_dark = np.asarray(Image.fromarray(overview.image).convert("L")) < 180
    assert overview.tissue[is_dark].mean() > 0.98
    assert overview.tissue.mean() < 0.45
