"""Each epoch's pictures. They take milliseconds, are safe in any thread, and need no matplotlib."""

from cmdl.rendering.snapshots.curves import curves_png
from cmdl.rendering.snapshots.heatmap import heatmap_png

__all__ = ["curves_png", "heatmap_png"]
