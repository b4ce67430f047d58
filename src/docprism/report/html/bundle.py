"""Bundling of the scripts and stylesheets that are inlined in the report."""

import re
import zlib
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import NamedTemporaryFile

from platformdirs import user_cache_path

ASSET_DIRECTORY = Path(__file__).with_name("assets")
STYLESHEET_NAMES = "base", "explorer", "print"
MODULE_SYNTAX = re.compile(r"^import [^;]*;\n|^export ", re.MULTILINE)


def read_asset(name: str) -> str:
    """Return the text of the file `name`, relative to the asset directory."""
    return (ASSET_DIRECTORY / name).read_text(encoding="utf-8")


def bundle_styles() -> str:
    """Return the concatenated stylesheets."""
    return "".join(read_asset(f"style/{name}.css") for name in STYLESHEET_NAMES)


def bundle_scripts() -> str:
    """Return d3 and the page's modules in one scope, since an inline script cannot import."""
    paths = sorted(
        ASSET_DIRECTORY.glob("script/*.js"), key=lambda path: (path.stem == "main", path)
    )
    modules = (MODULE_SYNTAX.sub("", path.read_text(encoding="utf-8")) for path in paths)
    return "\n".join([read_asset("vendor/d3.min.js"), *modules])


def load_chart_library() -> str:
    """Return vl-convert's Vega-Lite bundle, cached on disk since a build takes seconds."""
    cache_path = user_cache_path("docprism") / f"vega-{version('vl-convert-python')}.zlib"
    with suppress(OSError, zlib.error):
        return zlib.decompress(cache_path.read_bytes()).decode()
    import vl_convert  # noqa: PLC0415

    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]  # its stub lacks a default
    with suppress(OSError):  # the cache directory may be read-only
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=cache_path.parent, delete=False) as temporary_file:
            temporary_file.write(zlib.compress(script.encode()))
        Path(temporary_file.name).replace(cache_path)
    return script
