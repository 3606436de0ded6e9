"""Stages that are fitted on top of a trained classifier.

A head is a frozen dataclass of arrays and JSON values, in a module of this package that has its
name in lower case. A model stores it under that name, and calls its hooks.
"""

import importlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from csijax.captures import Capture
    from csijax.inference.classifier import Classifier


class Head:
    """The hooks of a head. By default each changes nothing."""

    def extend_classes(self, classes: tuple[str, ...]) -> tuple[str, ...]:
        """Appends any classes that the classifier was not trained on."""
        return classes

    def adjust_examples(
        self, log_probabilities: Any, classifier: "Classifier", signals: Any
    ) -> Any:
        """Changes the (example, class) log-probabilities of `signals`, under `jax.jit`."""
        return log_probabilities

    def adjust_recording(self, probabilities: Any) -> Any:
        """Changes a recording's (..., class) probabilities, in NumPy or JAX."""
        return probabilities

    def rejects(self, captures: Sequence["Capture"], label: str) -> bool:
        """Tells whether a whole recording cannot show `label`, its likeliest class."""
        return False


def head_name(head: Head) -> str:
    return type(head).__name__.lower()


def head_type(name: str) -> type[Head]:
    """Inverts `head_name`."""
    return getattr(importlib.import_module(f"{__name__}.{name}"), name.capitalize())
