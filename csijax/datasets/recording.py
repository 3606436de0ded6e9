"""A labelled recording, apart from its signals."""

import dataclasses
from collections.abc import Mapping


@dataclasses.dataclass(frozen=True)
class Recording:
    """Everything that a split may look at.

    Attributes:
        name: The path below the source folder (the first of several receivers' files), with
            `#start-end` added for a segment. Unique in a dataset.
        subject: The person. Blank in every recording of a dataset that names nobody.
        label: The activity.
        capture: Equal for segments that were cut from one capture; otherwise `name`.
        metadata: Further fields, such as room or day. Every recording of a dataset has the same.
    """

    name: str
    subject: str
    label: str
    capture: str
    metadata: Mapping[str, str] = dataclasses.field(default_factory=dict)

    @property
    def fields(self) -> dict[str, str]:
        """The values to split or select by."""
        return {"subject": self.subject, "label": self.label, **self.metadata}
