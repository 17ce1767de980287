from xml.etree import ElementTree

import matplotlib
import pytest
from PIL import Image
from report.made_up import case
from report.why import explained

from raterflow.figures import KINDS, draw_figures, intervals, matrices, style
from raterflow.report.scale import scales_of


def texts_in(svg):
    return [text.text for text in ElementTree.parse(svg).iterfind(".//{*}text")]


def test_every_kind_is_drawn_in_the_same_bytes_whatever_the_users_settings(tmp_path):
    made = explained(case(raters=["A", "B", "AI"], roles={"AI": "model"}, items=20))
    first = draw_figures(made.tables, made.study, tmp_path / "first")
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True}):
        second = draw_figures(made.tables, made.study, tmp_path / "second")
    assert [figure.kind for figure in first] == list(KINDS)
    for one, other in zip(first, second, strict=True):
        assert one.svg.read_bytes() == other.svg.read_bytes()
        assert one.png.read_bytes() == other.png.read_bytes()
        with Image.open(one.png) as image:
            assert image.width == 1400
        assert one.caption.endswith(".")


@pytest.mark.filterwarnings("error")
def test_odd_names_stay_text_and_files_stay_in_their_folder(hostile, tmp_path):
    figures = draw_figures(hostile.tables, hostile.study, tmp_path / "figures")
    written = {path for path in tmp_path.rglob("*") if path.is_file()}
    assert len(written) == 2 * len(figures)
    assert {path.parent for path in written} == {tmp_path / "figures"}
    texts = {text for figure in figures for text in texts_in(figure.svg)}
    assert {"$x^{$", "=1+1", "<r>&</r>", "病理医"} <= texts


def test_shortened_names_stay_distinct():
    names = [f"Department of {field} reader" for field in ("pathology", "radiology")]
    assert len(set(style.labels(names))) == 2


def test_the_forest_plot_puts_each_interval_on_its_methods_line(bridged):
    (scale,) = scales_of(bridged.tables, bridged.study)
    between = intervals.icc(scale).axes[0]
    names = [label.get_text() for label in between.get_yticklabels()]
    drawn = {names[round(a[1])]: (a[0], b[0]) for a, b in between.collections[0].get_segments()}
    assert drawn["Mixture"] == pytest.approx((0.77, 0.85))
    assert drawn["Expanded"] == pytest.approx((0.73, 0.81))


def test_the_heat_map_has_pairs_off_the_diagonal_and_rereads_on_it(bridged):
    (scale,) = scales_of(bridged.tables, bridged.study)
    drawn = matrices.pairwise(scale).axes[0].collections[0].get_array()
    kappas = scale.rows("agreement", method="expanded", read="", coefficient="cohen")
    kappas = kappas.filter(weights="quadratic")
    assert drawn[0, 2] == drawn[2, 0] == kappas.filter(rater="A", versus="C")["estimate"].item()
    assert drawn[1, 1] == kappas.filter(rater="B", comparison="intra")["estimate"].item()


def test_a_confusion_matrix_shows_shares_of_its_rows(bridged):
    (scale,) = scales_of(bridged.tables, bridged.study)
    drawn = matrices.confusion(scale).axes[1].collections[0].get_array()
    row = scale.rows("confusion", method="expanded", comparison="intra", rater="", row=2)
    assert drawn[2].tolist() == pytest.approx((row["count"] / row["count"].sum()).to_list())
