"""One file per published table. `csijax sweep --grid NAME` runs the `get_grid` of NAME.py."""

from csijax.sweeps.grid import Column, Grid, Protocol, Row, load_grid, rows_of

__all__ = ["Column", "Grid", "Protocol", "Row", "load_grid", "rows_of"]
