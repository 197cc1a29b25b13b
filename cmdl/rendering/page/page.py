"""A finished page."""

from os import PathLike
from pathlib import Path


class Page:
    """An interactive HTML page in one file, which works offline.

    Get one from `page()` on a matrix, a run, a comparison or a ranking. Then `save` it, or leave
    it as the last value of a notebook cell. It holds copies of the inputs that it shows, so share
    it as you would the data.

    Attributes:
        html: The whole file, as text.

    Example:
        >>> import cmdl
        >>> cm = cmdl.ConfusionMatrix.from_counts([[50, 10], [5, 100]])
        >>> cm.page().html.startswith("<!doctype html>")
        True
    """

    def __init__(self, html: str) -> None:
        self.html = html

    def save(self, path: str | PathLike[str]) -> Path:
        """Write the page to a file, and make its folder if there is none.

        Args:
            path: Where to write it, such as "report.html".

        Returns:
            The path of the file.
        """
        file = Path(path).expanduser()
        file.parent.mkdir(parents=True, exist_ok=True)
        # A file name that served as an id can hold bytes that are not UTF-8.
        file.write_text(self.html, encoding="utf-8", errors="backslashreplace")
        return file

    def __repr__(self) -> str:
        return f"<Page of {len(self.html):,} characters: save() it, or show it in a notebook>"

    def _repr_html_(self) -> str:
        from cmdl.rendering.templating import render

        return render("page/notebook.html", html=self.html)
