"""Filling in the templates in page/. Everything is escaped unless a template says otherwise."""

from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined

from plaintree.tree import wording


def page_file(name: str) -> str:
    return (files(__package__) / "page" / name).read_text(encoding="utf-8")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FunctionLoader(page_file),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {"percent": wording.percent, "amount": wording.amount}
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(style=page_file("report.css"), **values)
