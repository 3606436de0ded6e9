"""A comparison of runs as one table."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from csijax.reporting.statements import counted, group_noun, percent, plural, span
from csijax.reporting.tables.formats import Table
from csijax.scoring.metrics import METRICS

Comparison = Mapping[str, Any]

_SIGNIFICANT = 0.05


def describe_comparison(comparison: Comparison) -> str:
    table = comparison_table(comparison)
    notes = "\n".join(textwrap.fill(note, 100) for note in table.notes)
    return f"{table.title}\n\n{table.text}\n\n{notes}"


def comparison_table(comparison: Comparison) -> Table:
    """Tabulates each run's score, and its paired difference from the reference run."""
    metric, pairs = METRICS[comparison["metric"]], against_reference(comparison)
    header = ["run", metric, "95% interval", "difference", "its interval", "won:lost", "p-value"]
    rows = [
        [run["name"], percent(run["score"]), span(run["interval"])]
        + (_cells(pairs[run["name"]]) if run["name"] in pairs else ["reference", "", "", ""])
        for run in comparison["runs"]
    ]
    title = (
        f"Runs on {comparison['dataset']}: {metric} per {comparison['unit']} in percent "
        f"(chance {percent(comparison['chance'])})."
    )
    return Table(header, rows, title, [comparison["basis"], *_notes(comparison)])


def comparison_records(comparison: Comparison) -> list[dict[str, Any]]:
    """Gives the numbers of `comparison_table`, as fractions and unrounded."""
    pairs, records = against_reference(comparison), []
    for run in comparison["runs"]:
        pair = pairs.get(run["name"], {})
        records.append(
            {
                "run": run["name"],
                comparison["metric"]: run["score"],
                **_ends("score", run["interval"]),
                "difference": pair.get("difference"),
                **_ends("difference", pair.get("interval")),
                **{key: pair.get(key) for key in ("wins", "losses", "p", "p_corrected")},
                "split": comparison["basis"],
            }
        )
    return records


def _ends(name: str, interval: Sequence[float] | None) -> dict[str, float | None]:
    low, high = interval or (None, None)
    return {f"{name}_low": low, f"{name}_high": high}


def against_reference(comparison: Comparison) -> dict[str, Any]:
    """Finds the pair of each other run with the reference run."""
    pairs = comparison["pairs"]
    return {pair["first"]: pair for pair in pairs if pair["second"] == comparison["reference"]}


def _cells(pair: Mapping[str, Any]) -> list[str]:
    p = pair["p_corrected"]
    return [
        f"{100 * pair['difference']:+.1f}",
        span(pair["interval"]),
        f"{pair['wins']}:{pair['losses']}",
        "<0.001" if p < 0.001 else f"{p:.3f}",
    ]


def _notes(comparison: Comparison) -> list[str]:
    noun = group_noun(comparison["group"])
    people, tests = counted(comparison["people"], noun), len(comparison["pairs"])
    reference = comparison["reference"]
    correction = f", with Holm's correction for {tests} pairs" if tests > 1 else ""
    method = (
        f"The difference from {reference} is the mean over {people}, and won:lost counts them. "
        f"The p-value is from a two-sided sign-flip test{correction}."
        + (" The intervals are not corrected." if tests > 1 else "")
    )
    pairs = against_reference(comparison)
    differing = [name for name, pair in pairs.items() if pair["p_corrected"] < _SIGNIFICANT]
    if comparison["smallest_possible_p"] >= _SIGNIFICANT:
        finding = (
            f"With {people} and {counted(tests, 'pair')}, p cannot fall below "
            f"{comparison['smallest_possible_p']:.3g}, so no difference can be shown, however "
            "large. "
        )
        if comparison["too_few_people"]:
            finding += f"The test needs more {plural(noun)}."
        else:
            finding += f"Compare fewer runs{', or name a baseline' * (tests > len(pairs))}."
    elif differing:
        finding = f"Different from {reference} at the 5% level: {', '.join(differing)}."
    else:
        finding = f"No run differs from {reference} at the 5% level, which does not show a tie."
    return [method, finding]
