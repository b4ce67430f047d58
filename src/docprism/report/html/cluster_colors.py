"""Cluster colors: one hue per group, with distinct colors for neighbors on the map."""

import colorsys
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from docprism.common.arrays import FloatArray, IntArray, Record
from docprism.report.charts.specs import GRAY, PALETTE

# Sky blue is last, since it resembles a tint of the first blue.
GROUP_COLORS = [color for color in PALETTE if color not in (GRAY, PALETTE[4])] + [PALETTE[4]]
SHADES = (0, 0), (0.01, 0.35), (0, -0.2), (-0.02, 0.18), (0.015, 0.1)  # (hue shift, tint)


def assign_cluster_colors(clusters: Sequence[Record], rows: pa.Table) -> dict[int, str]:
    """Return the color of each of `clusters` by its number, given the layout in `rows`.

    A cluster without a group is treated as a group of one.
    """
    means = rows.group_by("cluster", use_threads=False).aggregate([("x", "mean"), ("y", "mean")])
    centers = {
        row["cluster"]: (row["x_mean"] or 0, row["y_mean"] or 0) for row in means.to_pylist()
    }
    points = np.array([centers.get(cluster["cluster"], (0, 0)) for cluster in clusters], float)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    groups = np.array([cluster["group"] or -cluster["cluster"] for cluster in clusters])
    # Marked passages lie side by side, where shades of one hue are hard to tell apart.
    if "passages" in rows.column_names and len(clusters) <= len(GROUP_COLORS):
        groups = np.arange(len(clusters))
    hues = _assign_color_indices(distances, groups, len(GROUP_COLORS))
    colors = {}
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        shades = _assign_color_indices(distances[members][:, members], members, len(SHADES))
        for index, shade in zip(members.tolist(), shades, strict=True):
            base_color = GROUP_COLORS[hues[index]]
            colors[clusters[index]["cluster"]] = _shade_color(base_color, *SHADES[shade])
    return colors


def _assign_color_indices(distances: FloatArray, groups: IntArray, color_count: int) -> IntArray:
    """Return a color index per point: each of `groups` greedily takes the most distant color."""
    color_indices = np.zeros(len(groups), int)
    min_distances = np.full((color_count, len(groups)), np.inf)  # from each color to each point
    for group in dict.fromkeys(groups.tolist()):
        mask = groups == group
        color_indices[mask] = index = min_distances[:, mask].min(axis=1).argmax()
        min_distances[index] = np.minimum(min_distances[index], distances[mask].min(axis=0))
    return color_indices


def _shade_color(color: str, hue_shift: float, tint: float) -> str:
    """Return `color` shifted by `hue_shift` and mixed with white, or black if `tint` < 0."""
    hue, saturation, value = colorsys.rgb_to_hsv(*(byte / 255 for byte in bytes.fromhex(color[1:])))
    shifted_rgb = colorsys.hsv_to_rgb((hue + hue_shift) % 1, saturation, value)
    tinted_rgb = (channel * (1 - abs(tint)) + max(tint, 0) for channel in shifted_rgb)
    return "#" + bytes(round(255 * channel) for channel in tinted_rgb).hex()
