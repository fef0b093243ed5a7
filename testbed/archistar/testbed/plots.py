"""The report's figures."""

import math
from collections.abc import Callable, Iterator
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from ..pages import as_url
from .measures import Reading
from .runner import Results

Plot = tuple[str, str]
"""A title, and an image as a URL."""

_INK, _FAINT, _FAULT = "#475569", "#e2e8f0", "#dc2626"
_PALETTE = "2563eb ea580c 059669 9333ea db2777 0891b2 a16207 64748b 84cc16 1e3a8a f59e0b 14b8a6"
_LEGEND_LETTERS = 105
_KEYLESS_PERCENT = 11
_PAUSE_S = 2
_STATES = {"locked": "#6ee7b7", "no lock": "#fcd34d", "alarm": "#f87171", "down": "#cbd5e1"}
_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={_PALETTE.split()})",
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "legend.frameon"], False),
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], _INK),
    **dict.fromkeys(["axes.edgecolor", "grid.color"], _FAINT),
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "font.size": 9,
    "legend.fontsize": 8,
    "lines.linewidth": 1.4,
    "text.parse_math": False,
}
TRAFFIC = ("put", "get", "ping")
"""Events that are marked only faintly."""


def over_time(results: Results) -> list[Plot]:
    """All that a run with a network shows."""
    plots: dict[str, Callable[[Axes, Results], None]] = {
        "QBER": _qber,
        "Lock state": _states,
        "Secret key rate": _key_rate,
        "Key reserve, both directions together": _reserve,
    }
    if results["requests"]:
        plots |= {"S3 throughput": _throughput, "S3 latency": _latency}
    if results["summary"]["offload"]:
        plots["Frames decoded by offload servers"] = _offloaded
    if results["network"] == "ns-3":
        plots |= {"Traffic on the wires": _traffic, "How far ns-3 was behind real time": _lag}
    with matplotlib.rc_context(_STYLE):
        return [(title, _timeline(results, draw)) for title, draw in plots.items()]


def of_sweep(runs: list[dict[str, Any]], measures: list[str]) -> list[Plot]:
    """Each measure against the first parameter: a line for each subject and each other setting."""
    plots = []
    with matplotlib.rc_context(_STYLE):
        for measure in measures:
            kind, field = measure.split(".")
            lines: dict[str, list[tuple[Any, float]]] = {}
            for run in runs:
                (name, x), *others = run["parameters"].items()
                for subject, reading in run["summary"].get(kind, {}).items():
                    label = ", ".join([subject, *(f"{key}={value}" for key, value in others)])
                    if reading.get(field) is not None:
                        point = x if isinstance(x, int | float) else str(x), reading[field]
                        lines.setdefault(label, []).append(point)
            if lines:
                figure, axes = _figure()
                for label, points in lines.items():
                    axes.plot(*zip(*points, strict=True), "o-", label=label)
                axes.set(xlabel=name, ylim=(0, 1.1 * axes.get_ylim()[1]))
                _legend(figure)
                plots.append((measure, as_url(figure)))
    return plots


def _figure() -> tuple[Figure, Axes]:
    figure = Figure((6.4, 2.9), layout="constrained")
    return figure, figure.subplots()


def _legend(figure: Figure, **options: Any) -> None:
    labels = figure.axes[0].get_legend_handles_labels()[1]
    if options or labels:
        columns = max(_LEGEND_LETTERS // (max(map(len, labels), default=0) + 7), 1)
        if labels:  # Rows of about equal length.
            columns = math.ceil(len(labels) / math.ceil(len(labels) / columns))
        figure.legend(loc="outside lower center", ncols=columns, columnspacing=1.2, **options)


def _timeline(results: Results, draw: Callable[[Axes, Results], None]) -> str:
    figure, axes = _figure()
    draw(axes, results)
    start_s, end_s = -results["warm_up_s"], max(results["duration_s"], 1)
    axes.set(xlim=(start_s, end_s + 0.015 * (end_s - start_s)), xlabel="seconds")
    axes.axvspan(start_s, 0, color="#f1f5f9", zorder=0)
    free_s = -math.inf
    for number, event in enumerate(results["events"], 1):
        is_fault = event["do"] not in TRAFFIC
        colour = _FAULT if is_fault else "#94a3b8"
        axes.axvline(
            event["time_s"], color=colour, linewidth=0.8 if is_fault else 0.4, linestyle="--"
        )
        if is_fault or all(other["do"] in TRAFFIC for other in results["events"]):
            # Numbers that would cover each other move to the right.
            at_s = max(event["time_s"], free_s)
            free_s = at_s + 0.032 * (end_s - start_s)
            mark: dict[str, Any] = {"color": "white", "size": 6.5, "ha": "center", "weight": "bold"}
            mark["bbox"] = {"boxstyle": "circle,pad=0.25", "color": colour}
            axes.text(at_s, 1.04, str(number), transform=axes.get_xaxis_transform(), **mark)
    if not figure.legends:
        _legend(figure)
    return as_url(figure)


def _series(results: Results, kind: str, field: str) -> Iterator[tuple[str, Any, Any]]:
    """Each subject's times and values. What is unknown is NaN, and leaves a gap."""
    samples = results["samples"]
    times_s = np.array([sample["time_s"] for sample in samples])
    for name in results["summary"][kind]:
        yield name, times_s, np.array([one[kind][name].get(field) for one in samples], float)


def _steps(axes: Axes, results: Results, measure: str, unit: str, scale: float = 1) -> None:
    kind, field = measure.split(".")
    for name, times_s, values in _series(results, kind, field):
        axes.step(times_s, scale * values, where="post", label=name)
    _from_zero(axes, unit)


def _from_zero(axes: Axes, unit: str) -> None:
    axes.set(ylabel=unit, ylim=(0, 1.15 * axes.get_ylim()[1]))


def _qber(axes: Axes, results: Results) -> None:
    _steps(axes, results, "link.qber_percent", "%")


def _reserve(axes: Axes, results: Results) -> None:
    _steps(axes, results, "link.stock_bits", "kbit", 1e-3)


def _offloaded(axes: Axes, results: Results) -> None:
    _steps(axes, results, "offload.frames", "frames")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))


def _key_rate(axes: Axes, results: Results) -> None:
    times_s = [sample["time_s"] for sample in results["samples"]]
    for name in results["summary"]["link"]:
        readings = [sample["link"][name] for sample in results["samples"]]
        axes.step(times_s, key_rates_bps(times_s, readings) / 1e3, where="pre", label=name)
    _from_zero(axes, "kbit per second of photons")


def key_rates_bps(times_s: list[float], readings: list[dict[str, Any]]) -> NDArray[np.float64]:
    """Each block's key over its photons, at the samples that took them. NaN in an unfinished one.

    It is zero where a link pauses, has no lock, or takes photons that give no key.
    """
    rates = np.zeros(len(readings))
    block: dict[int, float] = {}  # The seconds of photons that each sample added to it.
    last_photons_s = -math.inf
    for at, (before, link) in enumerate(pairwise(readings), 1):
        taken_s, key_bits, aborts = (
            max(link.get(count, 0) - before.get(count, math.inf), 0)
            for count in ("link_seconds", "distilled_bits", "aborts")
        )
        last_photons_s = times_s[at] if taken_s else last_photons_s
        if key_bits:
            block[at] = taken_s
            rates[[*block]] = key_bits / (sum(block.values()) or times_s[at] - times_s[at - 1])
            block = {}
        elif aborts or not link.get("locked") or (link["qber_percent"] or 0) > _KEYLESS_PERCENT:
            block = {}
        elif times_s[at] - last_photons_s < _PAUSE_S:
            block[at] = taken_s
    rates[[*block]] = np.nan
    return rates


def _state(link: Reading) -> str:
    if not link.get("up"):
        return "down"
    return "alarm" if link["alarm"] else "locked" if link["locked"] else "no lock"


def _states(axes: Axes, results: Results) -> None:
    names = list(results["summary"]["link"])
    for row, name in enumerate(names):
        spans = [
            (_state(sample["link"][name]), sample["time_s"], later["time_s"])
            for sample, later in pairwise(results["samples"])
        ]
        for state, group in groupby(spans, itemgetter(0)):
            times_s = [time_s for span in group for time_s in span[1:]]
            axes.barh(row, times_s[-1] - times_s[0], 0.72, times_s[0], color=_STATES[state])
    axes.set_yticks(range(len(names)), names, size=8)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.grid(False)
    assert isinstance(axes.figure, Figure)
    _legend(axes.figure, handles=[Patch(color=rgb, label=name) for name, rgb in _STATES.items()])


def _by_use(results: Results) -> dict[str, list[dict[str, Any]]]:
    uses: dict[str, list[dict[str, Any]]] = {}
    for request in results["requests"]:
        uses.setdefault(f"{request['operation'].upper()} {request['bucket']}", []).append(request)
    return uses


def _throughput(axes: Axes, results: Results) -> None:
    """Each good request's bytes are spread over its duration, or its end if it waits for key."""
    edges_s = np.arange(0, results["duration_s"] + 1, max(0.5, results["duration_s"] / 400))
    for use, requests in _by_use(results).items():
        sent_bits = np.zeros_like(edges_s)
        for request in requests:
            span_s = request["latency_ms"] / 1e3
            end_s = request["start_s"] + span_s
            if results["topology"]["buckets"][request["bucket"]] == "its":
                span_s = min(span_s, 1)
            progress = np.clip(1 + (edges_s - end_s) / span_s, 0, 1)
            sent_bits += progress * 8 * request["size_bytes"] * (not request["error"])
        rates = np.diff(sent_bits) / np.diff(edges_s) / 1e6
        axes.stairs(rates, edges_s, label=use, fill=True, alpha=0.75)
    # Records and images differ a thousandfold.
    axes.set_yscale("symlog", linthresh=0.01, linscale=0.3)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set(ylabel="Mbit/s", ylim=(0, 2 * axes.get_ylim()[1]))


def _latency(axes: Axes, results: Results) -> None:
    def scatter(requests: list[dict[str, Any]], marker: str, **style: Any) -> None:
        times_s = [request["start_s"] + request["latency_ms"] / 1e3 for request in requests]
        axes.plot(times_s, [request["latency_ms"] for request in requests], marker, **style)

    for use, requests in _by_use(results).items():
        scatter([one for one in requests if not one["error"]], "o", label=use, markersize=4)
    if failed := [request for request in results["requests"] if request["error"]]:
        scatter(failed, "x", label="refused or failed", color=_FAULT)
    axes.set(ylabel="ms", yscale="log")
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.yaxis.set_minor_formatter("")
    low, high = axes.get_ylim()
    axes.set_ylim(10 ** math.floor(math.log10(low)), 10 ** math.ceil(math.log10(high)))


def _traffic(axes: Axes, results: Results) -> None:
    for name, times_s, totals in _series(results, "wire", "bytes"):
        axes.plot(
            times_s[1:], 8e-6 * np.diff(totals) / np.maximum(np.diff(times_s), 0.1), label=name
        )
    _from_zero(axes, "Mbit/s, both directions")


def _lag(axes: Axes, results: Results) -> None:
    times_s = [sample["time_s"] for sample in results["samples"]]
    axes.fill_between(times_s, [sample["max_lag_ms"] for sample in results["samples"]], step="pre")
    _from_zero(axes, "ms, the latest packet")
