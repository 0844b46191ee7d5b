"""Filling a template. Each extends `base.html`, which sets the order: answer, evidence, method."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import jinja2
from PIL import Image

from analysis.pages import wording
from analysis.pages.glossary import TERMS
from datamodules.files.storage import write_text

FORMATS = {".csv": "CSV", ".tex": "LaTeX", ".md": "Markdown", ".json": "JSON", ".pdf": "PDF", ".png": "PNG"}


@dataclass(frozen=True)
class Page:
    """What every page says of itself."""

    title: str
    """The question, naming what was studied."""
    facts: Mapping[str, str] = field(default_factory=dict)
    """The study at a glance, under the title, such as {"Corpus": "GECO", "Readers": "14"}."""
    methods: str = ""
    """A paragraph to paste into a paper."""
    command: str = ""
    """From `command_line`."""
    files: Mapping[str, str] = field(default_factory=dict)
    """What the files beside the page hold, by their path without its suffix. Absent ones are not listed."""


@dataclass(frozen=True)
class Picture:
    """A saved figure as a page shows it. The files of the same name are linked under it."""

    png: Path
    title: str
    caption: str
    alt: str
    """What the figure shows, for someone who cannot see it: the kind of plot, its axes and its result."""
    narrow: Path | None = None
    """A PNG laid out for a phone. Without one, a wide figure keeps its size there and scrolls sideways."""


class Link(NamedTuple):
    text: str
    address: str


def write_page(path: Path, template: str, page: Page, **values: Any) -> None:
    """Write the page after the files beside it, as it links only to those that exist."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("analysis", "pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"embedded": _embedded, "inches": _inches, "headings": _headings}
    environment.globals |= {
        "TERMS": TERMS,
        "wording": wording,
        "links": lambda name: _links(path.parent, name),
    }
    write_text(path, environment.get_template(template).render(values, page=page))


def _embedded(png: Path) -> str:
    return f"data:image/png;base64,{base64.b64encode(png.read_bytes()).decode()}"


def _inches(png: Path) -> float:
    """The width at which the figure's type has its printed size."""
    with Image.open(png) as image:
        return round(image.width / image.info["dpi"][0], 2)


def _headings(body: str) -> list[Link]:
    """The contents. Users' text is escaped by now, so only a template's own headings can match."""
    return [Link(text, f"#{name}") for name, text in re.findall('<h2 id="(.*?)">(.*?)</h2>', body)]


def _links(folder: Path, name: str | Path) -> list[Link]:
    """A link to each format in which a file exists. `name` is a path without its suffix, or a PNG's path."""
    stem = name.with_suffix("").relative_to(folder).as_posix() if isinstance(name, Path) else name
    present = (suffix for suffix in FORMATS if (folder / f"{stem}{suffix}").exists())
    return [Link(FORMATS[suffix], quote(f"{stem}{suffix}")) for suffix in present]
