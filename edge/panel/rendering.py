"""The templates, and how they write numbers, times and addresses. Every value is escaped."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from edge.panel.differences import facts, mask_text, region_text


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)


def render_part(template: str, macro: str, *values: Any) -> str:
    return str(getattr(_TEMPLATES.get_template(template).module, macro)(*values)).strip()


def compile_templates() -> None:
    """Ahead of the first visitor, who would otherwise wait several times as long as the page takes."""
    for name in _TEMPLATES.list_templates():
        _TEMPLATES.get_template(name)


def link(path: str, fields: Mapping[str, Any] | None = None, **changes: Any) -> str:
    query = urlencode({key: value for key, value in {**(fields or {}), **changes}.items() if value not in (None, "")})
    return f"{path}?{query}" if query else path


def sentence(text: str) -> str:
    """Messages are written for the command line, where they start small and have no stop."""
    return text[:1].upper() + text[1:] + ("" if not text or text.endswith((".", "?")) else ".")


def _figure(value: float | None, decimals: int = 0) -> str:
    """Thousands are parted by a narrow space, which nobody takes for a decimal mark."""
    return "\N{EN DASH}" if value is None else f"{value:,.{decimals}f}".replace(",", "\N{NARROW NO-BREAK SPACE}")


def _percent(value: float | None) -> str:
    """One reject in thousands must not round to 100%."""
    return _figure(None) if value is None else f"{min(value, 99.9) if value < 100 else value:.1f}%"


def _when(time: float, pattern: str = "%Y-%m-%d %H:%M:%S") -> str:
    return datetime.fromtimestamp(time).astimezone().strftime(pattern)


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "not known"
    if seconds < 120:
        return f"{seconds:.1f}\N{NO-BREAK SPACE}s"
    return f"{seconds / 60:.0f}\N{NO-BREAK SPACE}min" if seconds < 7200 else f"{seconds / 3600:.1f}\N{NO-BREAK SPACE}h"


_TEMPLATES = Environment(
    loader=PackageLoader("edge.panel"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"figure": _figure, "percent": _percent, "sentence": sentence, "when": _when}
_TEMPLATES.filters |= {"duration": _duration, "facts": facts, "mask_text": mask_text, "region_text": region_text}
_TEMPLATES.globals["link"] = link
