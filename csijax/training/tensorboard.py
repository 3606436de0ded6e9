"""A fit's training curves as a TensorBoard log.

tensorboardX and TensorBoard's own writer take longer to import than a short run takes to train, as
they load PyTorch or TensorFlow where those are installed.
"""

import struct
import time
from pathlib import Path
from typing import Any

import google_crc32c
from google.protobuf import descriptor_pb2, message_factory, text_format

from csijax.files import replacing
from csijax.training.progress import History

# The part of tensorflow.Event that is used here.
_SCHEMA = """
name: "event.proto"
message_type { name: "Value" field { name: "tag" number: 1 type: TYPE_STRING }
                             field { name: "simple_value" number: 2 type: TYPE_FLOAT } }
message_type { name: "Summary" field { name: "value" number: 1 type_name: "Value"
                                       label: LABEL_REPEATED } }
message_type { name: "Event" field { name: "wall_time" number: 1 type: TYPE_DOUBLE }
                             field { name: "step" number: 2 type: TYPE_INT64 }
                             field { name: "file_version" number: 3 type: TYPE_STRING }
                             field { name: "summary" number: 5 type_name: "Summary" } }
"""
_Event: Any = message_factory.GetMessages(
    [text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto())]
)["Event"]


def write_tensorboard_log(folder: Path, history: History, times: dict[float, float]) -> None:
    """Writes the log anew, so that a resumed run repeats no point. `times` are by step."""
    events = [_Event(file_version="brain.Event:2")]
    for point in history:
        values = [{"tag": tag, "simple_value": v} for tag, v in point.items() if tag != "step"]
        moment = times.setdefault(point["step"], time.time())
        events.append(_Event(wall_time=moment, step=point["step"], summary={"value": values}))
    with replacing(folder / "events.out.tfevents.0.csijax") as draft, draft.open("wb") as file:
        for data in (event.SerializeToString() for event in events):
            file.write(_with_checksum(struct.pack("<Q", len(data))) + _with_checksum(data))


def _with_checksum(data: bytes) -> bytes:
    """Appends TFRecord's masked CRC-32C."""
    crc = google_crc32c.value(data)
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)
