"""From a folder of captures to labelled recordings in shards, one set per person."""

from csijax.datasets.dataset import PreparedDataset
from csijax.datasets.preparation import prepare
from csijax.datasets.recording import Recording
from csijax.datasets.simulator import simulate

__all__ = ["PreparedDataset", "Recording", "prepare", "simulate"]
