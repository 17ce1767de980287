"""Whether the `slides` extra is installed."""

from importlib.metadata import PackageNotFoundError, version

from raterflow.errors import UserError

LIBRARIES = (
    "torch",
    "segmentation-models-pytorch",
    "timm",
    "safetensors",
    "openslide-python",
    "openslide-bin",
    "opencv-python-headless",
    "pillow",
    "shapely",
)


def library_versions() -> dict[str, str]:
    try:
        return {name: version(name) for name in LIBRARIES}
    except PackageNotFoundError as missing:
        raise UserError(
            f"This study has `slides`, which needs raterflow's `slides` extra ({missing.name} is "
            'not installed). In raterflow\'s source folder, run: pip install ".[slides]"'
        ) from None
