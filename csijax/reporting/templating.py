"""Pages and paragraphs from the Jinja templates in templates/. HTML escapes every value."""

import base64
import functools
import itertools
from typing import TYPE_CHECKING, Any

from csijax.reporting import statements

if TYPE_CHECKING:
    import jinja2


def render(template: str, **values: Any) -> str:
    """Fills a template. It also gets `words`, which is `statements`, and counters for captions."""
    numbers = {kind: itertools.count(1).__next__ for kind in ("Figure", "Table")}
    return environment().get_template(template).render(values, words=statements, numbers=numbers)


@functools.cache
def environment() -> "jinja2.Environment":
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
    for function in (statements.percent, statements.span, statements.counted, statements.listed):
        templates.filters[function.__name__] = function
    return templates
