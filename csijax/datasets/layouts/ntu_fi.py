"""NTU-Fi HAR (Yang et al., 2022): Atheros amplitudes, 6 activities. It names no people."""

from csijax.datasets.layout import Layout

LAYOUT = Layout(
    "{part:train|test}_amp/{label:box|circle|clean|fall|run|walk}/*.mat",
    rate=500,
    read_options={"variable": "CSIamp", "time_axis": 1},
)
