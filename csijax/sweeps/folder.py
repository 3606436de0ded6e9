"""The files of a sweep: its tables, and a run folder for each job."""

from pathlib import Path
from typing import Any

from csijax.config import describe
from csijax.datasets import Dataset, selection
from csijax.errors import InputError
from csijax.files import PathLike, check_format_version, read_json, write_json
from csijax.runs.folder import continued_config
from csijax.scoring.summary import Summary, read_summary
from csijax.sweeps.cells import SweepRun

FORMAT_VERSION = 1

_REMEDY = "Restore it, or choose a new `workdir=`."


class SweepFolder:
    """A sweep's folder. It belongs to one dataset and selection, and holds any grids on them.

    Attributes:
        data: What is known of the data. It is empty until a sweep has been given some.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self._record = self.path / "sweep.json"
        self.data: dict[str, Any] = {}
        # Listed first: a process that starts at the same moment writes the record before all else.
        is_used = any(self.path.glob("[!.]*"))
        if self._record.exists():
            stored = read_json(self._record, _REMEDY)
            check_format_version(stored, FORMAT_VERSION, self.path)
            self.data = stored.get("data", {})
        elif is_used:
            raise InputError(f"{self.path} holds other files. Choose an empty or new `workdir=`.")

    def claim(self, dataset: Dataset | None, select: selection.Selection) -> None:
        """Takes the folder, unless it belongs to other data."""
        if dataset is not None:
            data = _data_facts(dataset, select)
            for key, what in (("fingerprint", "data"), ("select", "selection")):
                if self.data and self.data.get(key) != data[key]:
                    raise InputError(
                        f"{self.path} holds a sweep whose {what} differs: {self.data.get(key)} "
                        f"there, {data[key]} now. Choose a new `workdir=`."
                    )
            self.data = data
        write_json(self._record, {"format_version": FORMAT_VERSION, "data": self.data})

    def summary(self, job: SweepRun) -> Summary | None:
        """Reads what the job's folder holds, if that was run with the job's config."""
        try:
            summary = read_summary(self.path / job.folder)
        except InputError:
            return None  # The run writes the file again from its folds.
        is_same = summary.config == describe(continued_config(job.config, self.path / job.folder))
        return (
            summary
            if is_same and summary.data_fingerprint == self.data.get("fingerprint")
            else None
        )


def _data_facts(dataset: Dataset, select: selection.Selection) -> dict[str, Any]:
    recordings = [dataset.recordings[i] for i in selection.select(dataset.recordings, select)]
    return {
        "name": dataset.name,
        "fingerprint": dataset.fingerprint,
        "select": selection.normalize(select),
        "recordings": len(recordings),
        "people": len({recording.subject for recording in recordings} - {""}),
        "classes": len({recording.label for recording in recordings}),
    }
