"""Everything public says what it takes and what it gives."""

import inspect
import re
from importlib import import_module

import pytest

import napari_shapemodel as sm

PACKAGES = [
    "figures.appearance",
    "figures.modes",
    "figures.overlay",
    "figures.style",
    "io.fingerprint",
    "io.radiograph",
    "io.results",
    "io.samples",
    "shapes.masks",
    "shapes.outlines",
]


def public():
    found = {name: getattr(sm, name) for name in sm.__all__}
    for module in (import_module(f"napari_shapemodel.{name}") for name in PACKAGES):
        for name in getattr(module, "__all__", dir(module)):
            item = getattr(module, name)
            if name[0] != "_" and callable(item) and item.__module__.startswith(module.__name__):
                found[name] = item
    for name, item in found.items():
        yield name, item
        members = vars(item).items() if inspect.isclass(item) else ()
        for member, value in members:
            if member[0] != "_" and (inspect.isroutine(value) or isinstance(value, property)):
                yield f"{name}.{member}", getattr(item, member)


def lacking(item):
    doc = item.__doc__ or ""
    if not doc or re.match(r"\w+\(", doc):
        return ["a summary"]
    if inspect.isclass(item):
        names, returns = [name for name in inspect.get_annotations(item) if name[0] != "_"], False
    elif inspect.isfunction(item):
        signature = inspect.signature(item)
        names = [name for name in signature.parameters if name != "self"]
        returns = signature.return_annotation is not None
    else:
        return []
    headings = re.findall(r"^\*{0,2}(\w+(?:, \w+)*)(?: : .*)?$", inspect.cleandoc(doc), re.M)
    described = set(", ".join(headings).split(", "))
    return [name for name in names if name not in described] + ["Returns"] * (
        returns and not described & {"Returns", "Yields"}
    )


def test_public_names_have_full_numpydoc():
    assert {name: gaps for name, item in public() if (gaps := lacking(item))} == {}


@pytest.mark.parametrize(
    "name",
    ["align", "fit", "fit_appearance", "leave_one_out", "anova", "observer_study", "slide", "train_finder"],
)
def test_methods_cite_their_source(name):
    assert "References\n" in getattr(sm, name).__doc__
