"""A run's figures, as tables."""

from collections import Counter

from rich.console import Console
from rich.table import Table

from .judge import calm_failures


def show(outcomes, faults, levels):
    console = Console(width=100)
    ended = Counter((one.operation, one.succeeded) for one in outcomes)
    calm = Counter(one.operation for one in calm_failures(outcomes, faults))
    table = Table("operation", "succeeded", "failed", "of those, without a fault")
    for operation in sorted({one.operation for one in outcomes}):
        counts = ended[operation, True], ended[operation, False], calm[operation]
        table.add_row(operation, *map(_number, counts))
    console.print(table)

    table = Table("fault", "times", "longest until recovered, s")
    for kind in sorted({fault.kind for fault in faults}):
        spans = [fault.end_s - fault.start_s for fault in faults if fault.kind == kind]
        table.add_row(kind, _number(len(spans)), _number(max(spans)))
    console.print(table)

    table = Table("measure", "of", "second quarter", "last quarter", "limit")
    for level in levels:
        values = map(_number, (level.early, level.late, level.limit))
        table.add_row(level.measure, level.subject, *values, style=None if level.holds else "red")
    console.print(table)


def _number(value):
    return "restarted" if value is None else f"{value:,.0f}"
