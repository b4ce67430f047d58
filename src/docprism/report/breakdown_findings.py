"""Sentences on the clusters that rose or fell over time, and on those that drive a number."""

from collections.abc import Iterator

from docprism.analysis.metadata.breakdowns import TREND_TEST
from docprism.common.arrays import Record
from docprism.common.records import group_records

MAX_FINDINGS = 3  # for each column and test


def describe_breakdowns(overview: Record) -> Iterator[str]:
    """Yield the warnings and the largest significant results of the breakdowns in `overview`."""
    breakdowns = overview["columns"]
    labels = {
        row["cluster"]: f"cluster {row['cluster']} ({row['name']})" for row in overview["clusters"]
    }
    if overview.get("compare_at") and not any("growth" in record for record in breakdowns):
        yield "compare_at was not used: no carried column has a trend. Name a date in 'carry'."
    for breakdown in breakdowns:
        column = breakdown["column"]
        yield from (f"Column '{column}': {warning}" for warning in breakdown.get("warnings", ()))
        for (test, split), rows in group_records(
            breakdown.get("growth", []), "test", "split"
        ).items():
            findings = [
                f"{labels[row['cluster']]} {row['verdict']} from "
                f"{row['share_before']:.1%} to {row['share_after']:.1%}"
                for row in sorted(rows, key=lambda row: -abs(row["change"]))
                if row["verdict"]
            ]
            subject = "Trend by" if test == TREND_TEST else "Change by"
            heading = f"{subject} '{column}', before {split} against since"
            yield from _list_findings(heading, findings, "growth.csv", "rose or fell")
        if rows := [row for row in breakdown.get("drivers", ()) if row["effect"] is not None]:
            findings = [
                f"{labels[row['cluster']]} {_format_effect(row['effect'])} "
                f"({_format_effect(row['ci_low'])} to {_format_effect(row['ci_high'])})"
                for row in sorted(rows, key=lambda row: -abs(row["impact"]))
                if row["difference"]
            ]
            heading = f"Drivers of '{column}', with 95% intervals"
            yield from _list_findings(heading, findings, "drivers.csv", "differs")


def _format_effect(value: float) -> str:
    return f"{float(f'{value:.3g}'):+,.12g}"


def _list_findings(heading: str, findings: list[str], file_name: str, verb: str) -> Iterator[str]:
    """Yield `heading` and the first of `findings`, or that no cluster did `verb`."""
    yield f"{heading}:" if findings else f"{heading}: no cluster clearly {verb}."
    yield from (f"  {finding}" for finding in findings[:MAX_FINDINGS])
    if len(findings) > MAX_FINDINGS:
        yield f"  and {len(findings) - MAX_FINDINGS} more in {file_name}"
