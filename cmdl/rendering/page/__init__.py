"""One self-contained HTML page, for a matrix, a run, a comparison or a ranking.

Callers describe what to show with the plain classes of `content`, and `build.build_page` turns
that into a `Page`. The scripts and styles are in `templates/page`.
"""

from cmdl.rendering.page.page import Page

__all__ = ["Page"]
