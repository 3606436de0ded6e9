"""UT-HAR (Yousefi et al., 2017): Intel 5300 tables with a label for each packet, 7 activities.

Only the files from one of the two rooms name a person, so nobody is named.
"""

import re
from pathlib import Path

from csijax.datasets.layout import Fields, Layout
from csijax.errors import InputError


def _interpret(fields: Fields, path: Path) -> Fields:
    if not re.search("bed|fall|pickup|run|sitdown|standup|walk", path.name):
        raise InputError("its name holds none of the dataset's activities")
    return {"room": "A" if re.search("siamak|sankalp", path.name) else "B"}


LAYOUT = Layout(
    "input_*.csv", _interpret, companions=["annotation_*.csv"], label_file="annotation_*.csv"
)
