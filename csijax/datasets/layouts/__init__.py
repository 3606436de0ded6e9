"""One file per known dataset. `dataset=NAME` uses the `LAYOUT` of NAME.py."""

import importlib
import pkgutil

from csijax.datasets.layout import Layout
from csijax.errors import unknown_name


def layout_names() -> list[str]:
    """The names that `dataset=` takes."""
    return [module.name for module in pkgutil.iter_modules(__path__)]


def get_layout(name: str) -> Layout:
    """The layout of the dataset called `name`."""
    if name not in layout_names():
        raise unknown_name("dataset", name, layout_names())
    layout: Layout = importlib.import_module(f"{__name__}.{name}").LAYOUT
    return layout
