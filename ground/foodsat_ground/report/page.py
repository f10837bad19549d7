"""The frame of every report: one self-contained HTML file, with its pictures as PNG files beside it."""

import base64
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from foodsat_ground.report import style

REPORT = "report.html"
WIDTH_IN = 11.0

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


class Page:
    """Blocks appear in the order of the calls. All text stays text."""

    def __init__(self, title: str, summary: str = "") -> None:
        self.title, self.summary = title, summary
        self.pictures: dict[str, bytes] = {}
        self._headings: list[str] = []
        self._blocks: list[Markup] = []

    def _add(self, macro: str, *arguments: Any) -> None:
        self._blocks.append(getattr(_TEMPLATES.get_template("blocks.html").module, macro)(*arguments))

    def heading(self, text: str) -> None:
        self._headings.append(text)
        self._add("heading", text, len(self._headings))

    def text(self, text: str) -> None:
        self._add("text", text)

    def note(self, text: str) -> None:
        """Add a caution that a reader must not miss."""
        self._add("note", text)

    def headlines(self, figures: Mapping[str, str]) -> None:
        """Add a row of large figures, given as {what it is: its value}."""
        self._add("headlines", figures)

    def details(self, facts: Mapping[str, object]) -> None:
        """Add a list of names and values, such as the settings."""
        self._add("details", facts)

    def table(
        self, header: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "", ours: str = ""
    ) -> None:
        """Add a table of formatted values. The row whose first cell is `ours` stands out."""
        self._add("table", header, list(rows), caption, ours)

    @contextmanager
    def figure(
        self, name: str, caption: str, height_in: float = 4.0, width_in: float = WIDTH_IN
    ) -> Iterator[Figure]:
        """Yield a matplotlib figure to draw on. It enters the page, and is kept as `name`.png."""
        with matplotlib.rc_context(style.MATPLOTLIB):
            layout = ConstrainedLayoutEngine()
            figure = Figure((width_in, height_in), layout=layout)
            yield figure
            # Left to itself, `savefig` would draw the whole figure once more, only to lay it out.
            layout.execute(figure)
            figure.set_layout_engine(None)
            png = io.BytesIO()
            figure.savefig(png, format="png", metadata={"Software": None}, pil_kwargs={"compress_level": 3})
        self.picture(name, png.getvalue(), caption, width_in)

    def picture(self, name: str, png: bytes, caption: str, width_in: float = WIDTH_IN) -> None:
        self.pictures[f"{name}.png"] = png
        self._add("figure", base64.b64encode(png).decode(), caption, min(width_in / WIDTH_IN, 1))

    def links(self, addresses: Mapping[str, str]) -> None:
        """Add a line of links, given as {their words: their address}."""
        self._add("links", addresses)

    def include(self, template: str, **values: Any) -> None:
        """Add a block from a Jinja file in templates/. In a script, pass values through `|tojson`."""
        self._blocks.append(Markup(_TEMPLATES.get_template(template).render(values)))

    def files(self) -> dict[str, bytes]:
        html = _TEMPLATES.get_template("page.html").render(
            page=self, headings=self._headings, blocks=self._blocks, version=version("foodsat")
        )
        return {REPORT: html.encode(errors="replace"), **self.pictures}

    def save(self, draft: Path) -> None:
        """Write the page and its pictures into a draft from `whole_folder`."""
        for file, content in self.files().items():
            (draft / file).write_bytes(content)
