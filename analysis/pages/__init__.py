"""Self-contained HTML pages, in which users' text stays text."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from datamodules.files.storage import write_text


def write_page(path: Path, template: str, **values: Any) -> None:
    """Fill a template of this folder. Templates extend `base.html`, and show a PNG with `path | embedded`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("analysis", "pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["embedded"] = _embedded
    write_text(path, environment.get_template(template).render(values))


def _embedded(png: Path) -> str:
    return f"data:image/png;base64,{base64.b64encode(png.read_bytes()).decode()}"
