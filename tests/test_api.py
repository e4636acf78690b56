"""docs/api.md lists every public name with its true signature, and each has a docstring."""

import ast
import dataclasses
import inspect
import re
from pathlib import Path

import pytest

import fernery

PAGE = (Path(__file__).resolve().parents[1] / "docs" / "api.md").read_text("utf-8")
SECTIONS = re.split(r"^#+ ", PAGE, flags=re.MULTILINE)[1:]
MODULES = [fernery, *filter(inspect.ismodule, (getattr(fernery, name) for name in fernery.__all__))]
PUBLIC = {
    name: getattr(module, name)
    for module in MODULES
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}


def members(value):
    """The public attributes that our own classes define."""
    ours = [base for base in getattr(value, "__mro__", ()) if base.__module__.startswith("fernery")]
    fields = [field.name for field in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else []
    return {name for base in ours for name in vars(base) if not name.startswith("_")} | set(fields)


def text_about(name):
    """The page without the sections of other classes."""
    return "".join(text for text in SECTIONS if text.split()[0] not in PUBLIC.keys() - {name})


def described(function):
    """The signature without annotations or `self`."""
    kept = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    return {p.name: (p.kind is p.KEYWORD_ONLY, p.default) for p in kept}


def written(arguments):
    """The same from the page's text."""
    node = ast.parse(f"def f({arguments}): pass").body[0].args
    defaults = [None] * (len(node.args) - len(node.defaults)) + node.defaults + node.kw_defaults
    return {
        argument.arg: (
            argument in node.kwonlyargs,
            ast.literal_eval(default) if default else inspect.Parameter.empty,
        )
        for argument, default in zip(node.args + node.kwonlyargs, defaults, strict=True)
    }


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_and_its_members_are_listed(name):
    text = PAGE if dataclasses.is_dataclass(PUBLIC[name]) else text_about(name)
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`(.+?)`", text))))
    assert {name, *members(PUBLIC[name])} - words == set()


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_and_its_methods_have_docstrings(name):
    value = PUBLIC[name]
    assert value.__doc__
    assert not value.__doc__.startswith(f"{name}(")  # what a dataclass makes up
    parts = {member: getattr(value, member, None) for member in members(value)}
    methods = {member: part for member, part in parts.items() if callable(part) or isinstance(part, property)}
    assert [member for member, part in methods.items() if not inspect.getdoc(part)] == []


def test_type_checkers_see_every_export():
    nodes = ast.walk(ast.parse(inspect.getsource(fernery)))
    assert {node.asname for node in nodes if isinstance(node, ast.alias)} - {None} == set(fernery.__all__)


def test_the_signatures_are_true():
    calls = []
    for section in SECTIONS:
        owner = PUBLIC.get(section.split()[0])
        for name, arguments in re.findall(r"`(\w+)\((.*?)\)`", section):
            if function := PUBLIC.get(name) or getattr(owner, name, None):
                calls.append((name, described(function), arguments))
    assert len(calls) > 50
    for name, true, arguments in calls:
        shown = written(arguments.removesuffix(", ..."))
        assert list(shown.items()) == list(true.items())[: len(shown) if "..." in arguments else None], name
