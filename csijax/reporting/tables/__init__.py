"""Tables of runs, comparisons, sweeps and events, and their file formats."""

from csijax.reporting.tables.formats import Table, latex, markdown, write_tables

__all__ = ["Table", "latex", "markdown", "write_tables"]
