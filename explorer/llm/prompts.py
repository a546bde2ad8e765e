"""The Jinja templates in prompts/."""

from functools import cache
from pathlib import Path

import jinja2

_PACKAGE = Path(__file__).parent.parent


@cache
def _environment() -> jinja2.Environment:
    # A wheel has the folder inside the package; a checkout has it beside the package.
    loader = jinja2.FileSystemLoader([_PACKAGE / "prompts", _PACKAGE.parent / "prompts"])
    return jinja2.Environment(loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)


def prompt(name: str, /, **values: object) -> str:
    return _environment().get_template(f"{name}.md.j2").render(values).strip()
