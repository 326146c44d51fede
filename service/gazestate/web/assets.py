"""The pages' files, also packed for HTML that must stand alone."""

import json
from base64 import b64encode
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Environment

WEB = Path(__file__).parent
STATIC = WEB / "static"
_FONT = "vendor/inter/inter-latin-wght-normal.woff2"


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    loader = FileSystemLoader(WEB / "templates")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined)


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def inline_head(*stylesheets: str) -> str:
    """Tags that hold uPlot, the font, the base stylesheet and any others under static/."""
    css = "\n".join(map(_text, ("vendor/uplot/uPlot.min.css", "base.css", *stylesheets)))
    css = css.replace(_FONT, _data_url("font/woff2", (STATIC / _FONT).read_bytes()))
    licences = "\n".join(_text(f"vendor/{name}/LICENSE") for name in ("uplot", "inter"))
    script = _text("vendor/uplot/uPlot.iife.min.js")
    return f"<style>{css}</style>\n<script>/*\n{licences}*/\n{script}</script>"


def inline_modules(folder: str) -> str:
    """An import map that holds a folder's modules, which can then be imported by file name."""
    sources = {
        path.name: path.read_bytes().replace(b' from "./', b' from "')
        for path in sorted((STATIC / folder).glob("*.js"))
    }
    imports = {name: _data_url("text/javascript", source) for name, source in sources.items()}
    return f'<script type="importmap">{json.dumps({"imports": imports})}</script>'


def _text(name: str) -> str:
    return (STATIC / name).read_text(encoding="utf-8")


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"
