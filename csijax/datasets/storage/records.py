"""One recording as a `tf.train.Example`, and the TFDS features that describe it."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, message_factory, text_format

from csijax.captures import Capture
from csijax.datasets.storage.index import Entry

# The part of tf.train.Example that is used here. Importing TFDS for its copy would cost every
# worker and every reader most of a second.
_SCHEMA = """
name: "example.proto" syntax: "proto3"
message_type { name: "Bytes" field { name: "value" number: 1 type: TYPE_BYTES
                                     label: LABEL_REPEATED } }
message_type { name: "Ints" field { name: "value" number: 1 type: TYPE_INT64
                                    label: LABEL_REPEATED } }
message_type { name: "Feature" field { name: "bytes_list" number: 1 type_name: "Bytes" }
                               field { name: "int64_list" number: 3 type_name: "Ints" } }
message_type { name: "Entry" field { name: "key" number: 1 type: TYPE_STRING }
                             field { name: "value" number: 2 type_name: "Feature" } }
message_type { name: "Features" field { name: "feature" number: 1 type_name: "Entry"
                                        label: LABEL_REPEATED } }
message_type { name: "Example" field { name: "features" number: 1 type_name: "Features" } }
"""
_Example: Any = message_factory.GetMessages(
    [text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto())]
)["Example"]


def tfds_features(receivers: int) -> Any:
    """What `encode` writes, in the terms that TFDS stores in features.json."""
    from tensorflow_datasets import features

    def tensor(rank: int, dtype: type, doc: str) -> Any:
        return features.Tensor(shape=(None,) * rank, dtype=dtype, encoding="bytes", doc=doc)

    receiver = {
        "csi": tensor(
            5, np.float32, "(time, subcarrier, rx, tx, part): real and imaginary, or amplitude"
        ),
        "subcarriers": tensor(1, np.int64, "Signed subcarrier indices"),
        "timestamps": tensor(1, np.float64, "Seconds; empty if the file had none"),
        "rate": tensor(0, np.float64, "Packets per second; 0 if only timestamps are known"),
        "format": features.Text(),
        "quantity": features.Text(),
        "dropped": features.Text(doc="JSON: packets left out, by reason"),
    }
    return features.FeaturesDict(
        {
            "name": features.Text(),
            "subject": features.Text(),
            "label": features.Text(),
            "metadata": features.Text(doc="JSON: further fields"),
            "signature": features.Text(doc="A digest of the values, subcarriers and times"),
            "receivers": {str(position): receiver for position in range(receivers)},
        }
    )


def encode(entry: Entry, captures: Sequence[Capture]) -> bytes:
    """The record of a recording, which holds one capture per receiver."""
    recording, example = entry.recording, _Example()

    def add(key: str, value: str | np.ndarray) -> None:
        data = value.encode() if isinstance(value, str) else value.tobytes()
        example.features.feature.add(key=key).value.bytes_list.value.append(data)

    add("name", recording.name)
    add("subject", recording.subject)
    add("label", recording.label)
    add("metadata", json.dumps(dict(recording.metadata), ensure_ascii=False))
    add("signature", entry.signature)
    for position, capture in enumerate(captures):
        prefix = f"receivers/{position}/"
        parts = np.ascontiguousarray(capture.csi)[..., None].view(np.float32)
        shape = example.features.feature.add(key=prefix + "csi/shape")
        shape.value.int64_list.value.extend(parts.shape)
        timestamps = () if capture.timestamps is None else capture.timestamps
        add(prefix + "csi/value", parts)
        add(prefix + "subcarriers", np.asarray(capture.subcarriers, np.int64))
        add(prefix + "timestamps", np.asarray(timestamps, np.float64))
        add(prefix + "rate", np.asarray(capture.rate or 0, np.float64))
        add(prefix + "format", capture.format)
        add(prefix + "quantity", capture.quantity)
        add(prefix + "dropped", json.dumps(dict(capture.dropped)))
    return example.SerializeToString()


def decode(record: bytes) -> tuple[str, tuple[Capture, ...]]:
    """The signature (blank in format 1) and the captures in a record. Arrays are read-only."""
    entries = {entry.key: entry.value for entry in _Example.FromString(record).features.feature}

    def data(key: str) -> Any:
        return entries[key].bytes_list.value[0]

    def capture(prefix: str) -> Capture:
        *shape, parts = entries[prefix + "csi/shape"].int64_list.value
        dtype = np.complex64 if parts == 2 else np.float32
        timestamps = np.frombuffer(data(prefix + "timestamps"), np.float64)
        return Capture(
            csi=np.frombuffer(data(prefix + "csi/value"), dtype).reshape(shape),
            subcarriers=np.frombuffer(data(prefix + "subcarriers"), np.int64),
            timestamps=timestamps if len(timestamps) else None,
            format=data(prefix + "format").decode(),
            quantity=data(prefix + "quantity").decode(),
            rate=np.frombuffer(data(prefix + "rate"), np.float64).item() or None,
            dropped=json.loads(data(prefix + "dropped")),
        )

    receivers = sum(key.endswith("/csi/value") for key in entries)
    signature = data("signature").decode() if "signature" in entries else ""
    return signature, tuple(capture(f"receivers/{i}/") for i in range(receivers))
