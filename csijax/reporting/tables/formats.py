"""Tables as Markdown, LaTeX and CSV. Every cell is plain text, and stays so in each format."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tabulate import tabulate

from csijax.files import write_csv, write_text
from csijax.reporting.text_table import display_width, text_table

# An underscore within a word, and a bracket that opens no link, mean nothing in Markdown.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<|&~$#]|(?<![^\W_])_|_(?![^\W_])")
_MARKDOWN_BLOCK_START = re.compile(r"^(\d*)([-+>=]|(?<=\d)[.)])")
_LATEX_TEXT = str.maketrans(
    {
        **{char: f"\\{char}" for char in "&%$#_{}"},
        # After a line break, LaTeX would read these as its arguments.
        **{char: f"{{{char}}}" for char in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "−": r"$-$",
        "→": r"$\to$",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "≈": r"$\approx$",
    }
)
_MINUS = re.compile(r"(?<!\S)-(?=\d)")
# In characters: a printed line, and the longest prose that stays in a table wider than that.
_PRINTED_LINE, _LONGEST_PRINTED_PROSE = 90, 24


@dataclasses.dataclass(frozen=True)
class Table:
    """Rows of text under a header.

    Attributes:
        notes: Sentences below the table.
        align: A letter for each column: "l" for left, "r" for right, or "p" for prose, which
            in print moves below a table that is too wide. By default the first column is "l" and
            the others "r".
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    notes: Sequence[str] = ()
    align: str = ""

    @property
    def alignments(self) -> str:
        return self.align or "l".ljust(len(self.header), "r")

    @property
    def text(self) -> str:
        """The header and the rows, padded for a terminal."""
        return text_table([self.header, *self.rows])

    @property
    def typeset_rows(self) -> list[list[str]]:
        """The rows with true minus signs in the columns of numbers."""
        return [
            [
                _MINUS.sub("−", cell) if align == "r" else cell
                for cell, align in zip(row, self.alignments, strict=True)
            ]
            for row in self.rows
        ]


def write_tables(stem: Path, tables: Sequence[Table], records: Sequence[Mapping[str, Any]]) -> None:
    """Writes the tables as `stem`.md and `stem`.tex, and their values as `stem`.csv."""
    write_text(Path(f"{stem}.md"), "\n".join(map(markdown, tables)))
    write_text(Path(f"{stem}.tex"), "\n".join(map(latex, tables)))
    write_csv(Path(f"{stem}.csv"), records)


def markdown(table: Table) -> str:
    """Formats a GitHub-flavoured table, whose columns also line up in a terminal."""
    header, *rows = ([_markdown_text(cell) for cell in row] for row in (table.header, *table.rows))
    align = ["right" if letter == "r" else "left" for letter in table.alignments]
    blocks = [
        table.title and f"### {_markdown_text(table.title)}",
        tabulate(rows, header, "pipe", colalign=align, disable_numparse=True),
        "\n".join(
            "- " + _MARKDOWN_BLOCK_START.sub(r"\1\\\2", _markdown_text(note))
            for note in table.notes
        ),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def latex(table: Table) -> str:
    """Formats a `table` environment, which shrinks to the width of the text if it must."""
    table = _with_footnotes(table)
    columns = table.alignments.replace("p", "l")
    header, *rows = (
        " & ".join(map(_latex_text, row)) + r" \\" for row in (table.header, *table.typeset_rows)
    )
    lines = [
        r"% Needs \usepackage[T1]{fontenc} and \usepackage{booktabs,graphicx}.",
        r"\begin{table}",
        r"\centering",
        *([rf"\caption{{{_latex_text(table.title)}}}\smallskip"] if table.title else []),
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{columns}}}",
        *(r"\toprule", header, r"\midrule\relax", *rows, r"\bottomrule"),
        r"\end{tabular}}",
        r"\par\smallskip\footnotesize\raggedright",
        *(rf"{_latex_text(note)}\par" for note in table.notes),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _with_footnotes(table: Table) -> Table:
    """Moves long prose below a table that is too wide to print."""
    columns = zip(table.header, *table.rows, strict=True)
    if sum(max(map(display_width, cells)) + 2 for cells in columns) <= _PRINTED_LINE:
        return table
    numbers: dict[str, int] = {}

    def shown(cell: str, align: str) -> str:
        if align != "p" or len(cell) <= _LONGEST_PRINTED_PROSE:
            return cell
        return f"({numbers.setdefault(cell, len(numbers) + 1)})"

    rows = [list(map(shown, row, table.alignments)) for row in table.rows]
    footnotes = [f"({number}) {text}" for text, number in numbers.items()]
    return dataclasses.replace(table, rows=rows, notes=[*footnotes, *table.notes])


def _one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text).split())


def _markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", _one_line(text))


def _latex_text(text: str) -> str:
    # Braces keep two hyphens, commas or apostrophes from joining into one other character.
    return re.sub(r"([-,'])(?=\1)", r"\1{}", _one_line(text).translate(_LATEX_TEXT))
