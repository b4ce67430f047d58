"""The map of the documents as SVG. Vega-Lite takes seconds for a few thousand points."""

import html
import math
import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from docprism.common.arrays import FloatArray, Record, select_evenly_spaced
from docprism.report.charts.specs import GRAY, TEXT_COLOR, THEME

WIDTH, MAX_HEIGHT, MARGIN, HEADER_HEIGHT = 760, 620, 24, 44  # pixels
MAX_POINTS = 10_000  # more would not be distinguishable
POINT_COVERAGE = 0.25  # the fraction of the discs' area that the points cover
MAX_POINT_DIAMETER = 9  # pixels
FONT_SIZES = 13, 12, 11, 10, 9  # pixels
CHARACTER_WIDTH, LINE_HEIGHT = 0.56, 1.1  # relative to the font size
MAX_LABEL_LINES = 3
MIN_LINE_LENGTH = 7  # characters; a narrower disc is labeled with its number alone


def draw_map(clusters: Sequence[Record], rows: pa.Table, colors: Mapping[int, str]) -> str:
    """Return an SVG document with a dot at the `x` and `y` of each of the report's `rows`.

    `clusters` are the overview's records, and `colors` is keyed by cluster number.
    """
    points = np.column_stack([rows["x"].to_numpy(), rows["y"].to_numpy()])
    extent = np.maximum(np.ptp(points, axis=0), 1e-9)
    scale = min((WIDTH - 2 * MARGIN) / extent[0], MAX_HEIGHT / extent[1])
    height = math.ceil(HEADER_HEIGHT + scale * extent[1] + 2 * MARGIN)
    points = scale * (points - points.min(axis=0) - extent / 2)
    points += WIDTH / 2, (HEADER_HEIGHT + height) / 2
    numbers = rows["cluster"].fill_null(-1).to_numpy()

    drawn = select_evenly_spaced(len(rows), MAX_POINTS)
    # The layout's discs together have the area of the unit disc.
    diameter = min(2 * scale * math.sqrt(POINT_COVERAGE / len(drawn)), MAX_POINT_DIAMETER)
    dots = [
        _draw_dots(points[drawn[numbers[drawn] == number]], colors.get(number, GRAY), diameter)
        for number in np.unique(numbers[drawn]).tolist()
    ]
    names = {cluster["cluster"]: cluster["name"] for cluster in clusters}
    labels = [
        _draw_label(
            f"{number}: {names[number]}" if number in names else "no cluster",
            points[numbers == number].mean(axis=0),
            2 * scale * math.sqrt(np.mean(numbers == number)),
        )
        for number in np.unique(numbers).tolist()
    ]
    caption = (
        "A dot is a document, in the disc of its main cluster."
        if "passages" in rows.column_names
        else "A dot is a document and a disc is a cluster."
    ) + " Similar ones are close together."
    if len(drawn) < len(rows):
        caption += f" A sample of {len(drawn):,} documents."
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'font-family="{THEME["font"]}" fill="{TEXT_COLOR}">'
        '<rect width="100%" height="100%" fill="white"/>'
        '<text x="5" y="18" font-size="13" font-weight="bold">Map of the documents</text>'
        f'<text x="5" y="35" font-size="12">{caption}</text>{"".join(dots)}'
        '<g text-anchor="middle" font-weight="bold" stroke="white" stroke-width="3" '
        f'stroke-linejoin="round" paint-order="stroke">{"".join(labels)}</g></svg>'
    )


def _draw_dots(points: FloatArray, color: str, diameter: float) -> str:
    """Return one path for all `points`: a very short segment with round caps is a dot."""
    segments = "".join(f"M{x:.1f} {y:.1f}h.1" for x, y in points.tolist())
    style = f'fill="none" stroke="{color}" stroke-width="{diameter:.1f}" stroke-linecap="round"'
    return f'<path d="{segments}" {style}/>'


def _draw_label(text: str, center: FloatArray, width: float) -> str:
    """Return `text` wrapped around `center`, in the largest font that keeps it within `width`."""
    for font_size in FONT_SIZES:
        line_length = int(width / (CHARACTER_WIDTH * font_size))
        lines = textwrap.wrap(text, max(line_length, 1), break_long_words=False)
        if len(lines) <= MAX_LABEL_LINES and max(map(len, lines)) <= line_length:
            break
    if line_length < MIN_LINE_LENGTH:
        lines = [text.partition(":")[0]]
    else:
        lines[MAX_LABEL_LINES - 1 :] = filter(None, [" ".join(lines[MAX_LABEL_LINES - 1 :])])
        lines = [
            line if len(line) <= line_length + 2 else f"{line[:line_length]}…" for line in lines
        ]
    x, y = center
    baselines = y + font_size * (LINE_HEIGHT * (np.arange(len(lines)) - (len(lines) - 1) / 2) + 0.3)
    return "".join(
        f'<text x="{x:.1f}" y="{baseline:.1f}" font-size="{font_size}">{html.escape(line)}</text>'
        for line, baseline in zip(lines, baselines, strict=True)
    )
