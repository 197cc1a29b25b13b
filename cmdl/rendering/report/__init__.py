"""The classification report."""

from cmdl.rendering.report.assembly import Report, check_layout

__all__ = ["Report", "check_layout"]
