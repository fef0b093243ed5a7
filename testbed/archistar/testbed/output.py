"""Writes results as JSON, as CSV and as a page."""

import csv
import io
import json
from collections import Counter
from pathlib import Path
from typing import Any

from ..files import write_public
from . import measures
from .diagram import Diagram
from .runner import Results
from .verdicts import show

Rows = list[dict[str, Any]]

_TABLES = {
    "link": "Links, at the end",
    "wire": "Wires",
    "tunnel": "IPsec tunnels",
    "offload": "Offload",
    "transfer": "S3 transfers",
    "ping": "Delay and loss, as applications saw them",
    "attack": "Distillations",
}
_SWEPT = [
    *("link.key_rate_bps", "link.qber_percent", "transfer.rate_mbps", "transfer.median_latency_ms"),
    *("ping.median_delay_ms", "ping.loss_percent", "attack.max_hamming_distance"),
]


def clear(out: Path) -> None:
    """Removes an earlier run's files, which could pass for this one's."""
    tables = [*measures.SAMPLED, "requests", "expectations", "sweep"]
    programs = ["node", "gateway", "store", "offload", "charon", "emulator"]
    logs = [f"logs/*.{program}.log" for program in programs] + ["logs/ns-3.log"]
    for pattern in ["report.html", "results.json", "pcap/*+*.pcap", *logs]:
        for file in out.glob(pattern):
            file.unlink()
    for table in tables:
        (out / f"{table}.csv").unlink(missing_ok=True)


def write_run(results: Results, out: Path) -> None:
    """Writes one run's files."""
    from ..pages import render  # Only here: matplotlib takes a while to load.
    from . import plots

    for kind in measures.SAMPLED:
        rows = [
            {"time_s": sample["time_s"], **row}
            for sample in results["samples"]
            for row in _rows(kind, sample.get(kind, {}))
        ]
        _write_csv(out / f"{kind}.csv", rows)
    _write_csv(out / "requests.csv", results["requests"])
    verdicts = [one | {"seen": json.dumps(one["seen"])} for one in results["expectations"]]
    _write_csv(out / "expectations.csv", verdicts)
    has_network = results["network"] is not None
    render(
        "testbed/run.html",
        out / "report.html",
        results=results,
        tiles=_tiles(results),
        diagram=Diagram(results["topology"]) if has_network else None,
        plots=plots.over_time(results) if has_network else [],
        tables=_tables(results),
        traffic=plots.TRAFFIC,
        columns_of=_columns,
        show=show,
    )
    write_public(out / "results.json", json.dumps(results) + "\n")


def write_sweep(results: Results, out: Path) -> None:
    """Writes the comparison of a sweep's runs."""
    from ..pages import render
    from . import plots

    rows = [
        {"run": run["folder"], **run["parameters"], "passed": run["passed"]}
        | {
            f"{kind}.{field}[{name}]": value
            for kind, readings in run["summary"].items()
            for name, reading in readings.items()
            for field, value in reading.items()
        }
        for run in results["runs"]
    ]
    _write_csv(out / "sweep.csv", rows)
    figures = plots.of_sweep(results["runs"], _SWEPT)
    render("testbed/sweep.html", out / "report.html", results=results, plots=figures)
    write_public(out / "results.json", json.dumps(results) + "\n")


def _tiles(results: Results) -> dict[str, str]:
    verdicts = Counter(one["verdict"] for one in results["expectations"])
    tiles = {
        "expectations met": f"{verdicts['passed']} of {verdicts['passed'] + verdicts['failed']}"
    }
    if results["network"] is None:
        return tiles
    topology, summary = results["topology"], results["summary"]
    made_bits = sum(link.get("distilled_bits", 0) for link in summary["link"].values())
    moved_bytes = sum(one["size_bytes"] for one in results["requests"] if not one["error"])
    tiles |= {
        "secret sharing": f"{topology['threshold']}-of-{len(summary['store'])}",
        f"key made on {len(summary['link'])} links": f"{made_bits / 1e6:,.1f} Mbit",
        f"on {results['network']}": f"{results['duration_s']:,.0f} s",
    }
    if moved_bytes:
        unit, unit_bytes = ("MB", 1e6) if moved_bytes >= 1e6 else ("kB", 1e3)
        tiles["written and read"] = f"{moved_bytes / unit_bytes:,.2f} {unit}"
    for lag in summary.get("ns3", {}).values():
        tiles["packets on time"] = f"{100 - lag['late_percent']:.1f}%"
    return tiles


def _tables(results: Results) -> dict[str, Rows]:
    summary = results["summary"]
    if shaped := summary.get("wire"):
        shapes = results["topology"]["wires"]
        summary = summary | {"wire": {name: shapes[name] | shaped[name] for name in shaped}}
    tables = {title: _rows(kind, summary.get(kind, {})) for kind, title in _TABLES.items()}
    forgeries = results["forgeries"].items()
    tables["Forged messages"] = [
        {"attack": name, **one} for name, some in forgeries for one in some
    ]
    return {title: rows for title, rows in tables.items() if rows}


def _rows(kind: str, readings: measures.Readings) -> Rows:
    return [{kind: name, **reading} for name, reading in readings.items()]


def _columns(rows: Rows) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row))


def _write_csv(path: Path, rows: Rows) -> None:
    if not rows:
        return
    columns, text = _columns(rows), io.StringIO()
    table: list[list[Any]] = [columns, *([row.get(column) for column in columns] for row in rows)]
    csv.writer(text).writerows(map(_as_text, line) for line in table)
    write_public(path, text.getvalue())


def _as_text(cell: object) -> object:
    """Keeps a spreadsheet from taking someone's words for a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
