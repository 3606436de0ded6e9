"""Recall, delay and false alarms on SIMULATED captures, whose event times are known.

    python -m benchmarks.event_timing --workdir runs/event_timing

A model is trained on six simulated people, and then watches four others and a still room. The
captures and their manifest stay in --workdir, for trying `csijax predict --events --truth`.
"""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from absl import app, flags, logging

import csijax
from csijax.cli.main import main as csijax_command
from csijax.cli.process import tune_for_training
from csijax.datasets import prepare, simulate
from csijax.datasets.simulator import simulate_session
from csijax.datasets.simulator.body import ACTIVITIES
from csijax.files import write_csv

_WORKDIR = flags.DEFINE_string("workdir", None, "where everything goes", required=True)
_STEPS = flags.DEFINE_integer("steps", 300, "updates of the model")

_NEW_PEOPLE = range(7, 11)
_REPETITIONS = 6
_STILL_SECONDS = 600


def write_sessions(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for person in _NEW_PEOPLE:
        order = np.random.default_rng(person).permutation(list(ACTIVITIES) * _REPETITIONS).tolist()
        log, spans = simulate_session(order, person=person)
        (folder / f"person{person}.dat").write_bytes(log)
        rows += [
            {"path": f"person{person}.dat", "subject": person, "label": label, **vars(span)}
            for label, span in zip(order, spans, strict=True)
        ]
        still, _ = simulate_session([], person=person, pause=_STILL_SECONDS)
        (folder / f"still{person}.dat").write_bytes(still)
    write_csv(folder / "truth.csv", rows)


def main(_: Sequence[str]) -> None:
    logging.set_verbosity(logging.WARNING)  # Orbax reports every save
    tune_for_training()
    work = Path(_WORKDIR.value)
    if not (work / "run" / "results.json").exists():
        simulate(work / "captures")
        data = prepare(work / "captures", work / "data", dataset="simulated")
        config = dataclasses.replace(csijax.load_config(), max_steps=_STEPS.value)
        csijax.train(data.path, work / "run", config)
    if not (work / "long" / "truth.csv").exists():
        write_sessions(work / "long")
    captures = map(str, sorted(work.glob("long/*.dat")))
    outputs = {"truth": "long/truth.csv", "scores": "scores.json", "plot": "events.png"}
    options = [f"--{flag}={work / name}" for flag, name in outputs.items()]
    csijax_command(["predict", str(work / "run"), *captures, "--events", *options])
    scores = json.loads((work / "scores.json").read_bytes())
    print("SIMULATED:", {name: value for name, value in scores.items() if name != "per_class"})


if __name__ == "__main__":
    app.run(main)
