"""`Chart`, the image that the estimator's plot methods return."""

from os import PathLike
from pathlib import Path
from typing import Any

from docprism.errors import format_list
from docprism.estimator.exceptions import InvalidValueError
from docprism.report.charts import figures
from docprism.storage.file_io import write_atomically

PNG_WIDTH_BYTES = slice(16, 20)  # in the header of a PNG file


class Chart:
    """A chart that a notebook shows as a PNG image, with no script and no network."""

    def __init__(self, figure: figures.Figure) -> None:
        self.svg = figures.render_svg(figure)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the chart to `path`, whose suffix is .png, .pdf or .svg."""
        if (extension := Path(path).suffix.lower()[1:]) not in figures.IMAGE_EXTENSIONS:
            suffixes = format_list(f".{name}" for name in figures.IMAGE_EXTENSIONS)
            raise InvalidValueError(f"{path} is not an image's name. End it in one of {suffixes}.")
        with write_atomically(Path(path)) as temporary_path:
            temporary_path.write_bytes(figures.convert_svg(self.svg, extension))

    def _repr_png_(self) -> tuple[bytes, dict[str, Any]]:
        png = figures.convert_svg(self.svg, "png")
        return png, {"width": int.from_bytes(png[PNG_WIDTH_BYTES]) // figures.PNG_SCALE}

    def __repr__(self) -> str:
        return "<Chart: a notebook shows it, and .save('chart.png') writes it>"
