"""One self-contained HTML page, for a run or a comparison."""

from cmdl.comparing.pages import Page, comparison_page, run_page

__all__ = ["Page", "comparison_page", "run_page"]
