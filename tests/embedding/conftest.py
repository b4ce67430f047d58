import pytest
from huggingface_hub import constants

from docprism.embedding import fetch


@pytest.fixture(autouse=True)
def cache_root(request, tmp_path, monkeypatch):
    """An empty cache directory and offline mode, except in tests of the default encoders."""
    if not request.node.get_closest_marker("encoder"):
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "home/hub"))
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "home/assets"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def hide_extra(request, monkeypatch):
    """No sentence-transformers, even if it is installed, except in the tests of that extra."""
    if not request.node.get_closest_marker("pytorch"):
        monkeypatch.setattr(fetch, "is_extra_installed", lambda: False)


@pytest.fixture(params=["missing", "truncated", "zeroed", "one_byte"])
def corrupt_file(request):
    """A function that damages the file at a path in place."""

    def apply_corruption(path):
        content = path.read_bytes()
        middle = len(content) // 2
        if request.param == "missing":
            path.unlink()
        elif request.param == "truncated":
            path.write_bytes(content[:middle])
        elif request.param == "zeroed":
            path.write_bytes(bytes(len(content)))
        else:
            path.write_bytes(
                content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
            )

    return apply_corruption
