"""What `archistar testbed run` does to packets, and what it leaves behind."""

import csv
import json
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest
import tomli_w
from command_line import archistar, children, finish, is_running, until
from results_fields import checked

from archistar.errors import ArchistarError
from archistar.testbed.experiment import Experiment
from archistar.testbed.scenario import find


def start(folder, steps, *options, **more):
    """Links without fibre need no photons, so this network is up at once."""
    roles = {"h": "hospital", "d1": "data-centre", "d2": "data-centre"}
    scenario = {
        "threshold": 2,
        "site": [{"name": name, "role": role} for name, role in roles.items()],
        "link": [{"ends": ["h", store], "fibre": False} for store in ("d1", "d2")],
        "buckets": {"bulk": "computational"},
        "step": steps,
    }
    (folder / "own.toml").write_text(tomli_w.dumps(scenario | more))
    return archistar("testbed", "run", folder / "own.toml", "--out", folder / "out", *options)


def results_in(folder):
    return checked(json.loads((folder / "out" / "results.json").read_text()))


def put(name, size_bytes, **more):
    return {
        "do": "put",
        "name": name,
        "site": "h",
        "bucket": "bulk",
        "size_bytes": size_bytes,
    } | more


def ping(name, wire, count, interval_ms):
    return {"do": "ping", "name": name, "wire": wire, "count": count, "interval_ms": interval_ms}


def shape(wire, **changes):
    return {"do": "shape", "wire": wire, "set": changes}


def wait_for_line(process, words):
    while words not in (line := process.stderr.readline()):
        assert line


def model_of(process):
    names = {pid: Path(f"/proc/{pid}/comm").read_text() for pid in children(process)}
    return next(int(pid) for pid, name in names.items() if name.startswith("wires"))


def test_applications_see_the_configured_delay_loss_jitter_rate_and_queue(ns3, tmp_path):
    steps = [
        put("small", 100, count=3),
        ping("clean", "h+d1", 200, 2),
        shape("h+d1", delay_ms=100, jitter_ms=20),
        ping("jittery", "h+d1", 60, 80),
        shape("h+d1", delay_ms=5, jitter_ms=0, rate_mbps=4),
        put("large", 2_000_000),
        shape("h+d2", loss_percent=10),
        ping("lossy", "d2+h", 2000, 0.5),
        shape("h+d1", rate_mbps=0.01),
        ping("slow", "h+d1", 8, 200),
        # 400 bytes a second pass, so the first datagrams fill the queue.
        shape("h+d1", rate_mbps=0.0032, queue_packets=5),
        ping("squeezed", "h+d1", 100, 0.1),
    ]
    finish(start(tmp_path, steps, network={"delay_ms": 40, "queue_packets": 5000}))
    summary = results_in(tmp_path)["summary"]
    pings, transfers, wires = summary["ping"], summary["transfer"], summary["wire"]

    assert 40 < pings["clean"]["min_delay_ms"] < 42 and pings["clean"]["loss_percent"] == 0
    assert transfers["small"]["min_latency_ms"] > 2 * 40
    # Four standard deviations, and more above for a busy machine.
    assert (
        90 < pings["jittery"]["median_delay_ms"] < 125 and 11 < pings["jittery"]["jitter_ms"] < 35
    )
    assert 8.1 < pings["lossy"]["loss_percent"] < 11.9
    assert wires["h+d2"]["lost_packets"] >= 40 * pings["lossy"]["loss_percent"] - 0.5
    # Each of the two wires carries half of the object.
    assert transfers["large"]["rate_mbps"] < 2 * 4
    # With its headers a datagram has 38 bytes.
    assert pings["slow"]["min_delay_ms"] == pytest.approx(5 + 38 * 8 / 10, abs=2)
    assert pings["squeezed"]["loss_percent"] > 50 and wires["h+d1"]["dropped_packets"] > 100
    assert wires["h+d1"]["lost_packets"] == wires["h+d2"]["dropped_packets"] == 0


def test_a_stalled_model_is_reported_and_a_false_claim_fails(ns3, tmp_path):
    title = "=<b>late</b> $x$"
    claim = {"expect": title, "measure": "ns3.max_lag_ms", "at_most": 400}
    process = start(
        tmp_path, [ping("p", "h+d1", 1000, 2), claim], title=title, network={"delay_ms": 500}
    )
    wait_for_line(process, "datagrams")
    stall(model_of(process))
    assert "ns-3 fell behind real time" in finish(process, 1)
    results = results_in(tmp_path)
    assert (results["passed"], results["expectations"][0]["verdict"]) == (False, "failed")
    page = (tmp_path / "out" / "report.html").read_text()
    assert "fell behind" in page and "badge failed" in page and "<b>" not in page
    with (tmp_path / "out" / "expectations.csv").open() as file:
        assert next(csv.DictReader(file))["claim"] == f"'{title}"


def stall(pid):
    time.sleep(0.3)
    os.kill(pid, signal.SIGSTOP)
    time.sleep(1.5)
    os.kill(pid, signal.SIGCONT)


@pytest.mark.parametrize("end", ["interrupt", "kill", "crash of ns-3"])
def test_no_process_or_namespace_is_left(ns3, tmp_path, end):
    steps = [put("endless", 100_000, count=10_000)]
    process = start(tmp_path, steps, ipsec=[{"ends": ["h", "d1"]}], network={"rate_mbps": 1})
    wait_for_line(process, "writes")
    pids = children(process)
    namespaces = {Path(f"/proc/{pid}/ns/net").readlink() for pid in pids}
    namespaces.remove(Path("/proc/self/ns/net").readlink())
    assert (len(pids), len(namespaces)) == (9, 3)

    if end == "interrupt":
        process.send_signal(signal.SIGINT)
        finish(process, 130)
    elif end == "kill":
        process.kill()
        finish(process, -signal.SIGKILL)
    else:
        os.kill(model_of(process), signal.SIGKILL)
        assert "ns-3 stopped" in finish(process, 1)
    until(lambda: not any(map(is_running, pids)))
    assert not namespaces & set(namespaces_in_use())
    assert not (tmp_path / "out" / "results.json").exists()
    assert (tmp_path / "out" / ".network").exists() == (end == "kill")


def namespaces_in_use():
    for link in Path("/proc").glob("[0-9]*/ns/net"):
        with suppress(OSError):
            yield link.readlink()


@pytest.mark.slow
def test_a_tunnel_crosses_a_relay_and_returns_after_an_outage(ns3, tmp_path):
    roles = {"h": "hospital", "r": "relay", "d": "data-centre"}
    sites = [{"name": name, "role": roles[name[0]]} for name in ("h", "r1", "r2", "d1", "d2")]
    pairs = ["h r1", "r1 d1", "h r2", "r2 d1", "h d2"]
    links = [{"ends": pair.split(), "fibre": False} for pair in pairs]
    steps = [
        {"do": "stop", "site": "d1"},
        {"do": "start", "site": "d1"},
        {"expect": "", "measure": "tunnel.rotations", "at_least": 1, "within_s": 120},
        put("scan", 1_000_000, attempts=10),
    ]
    finish(start(tmp_path, steps, site=sites, link=links, ipsec=[{"ends": ["d1", "h"]}]))
    wires = results_in(tmp_path)["summary"]["wire"]
    assert [name for name in wires if wires[name]["esp_bytes"] > 500_000] == ["h+r1", "r1+d1"]


def test_without_root_it_offers_loopback(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(ArchistarError, match=r"needs root.*--network loopback"):
        Experiment(find("graz"), {}).run(tmp_path / "out", False, print)
    assert not (tmp_path / "out").exists()


def test_a_sweep_on_loopback_runs_each_value(tmp_path):
    claim = {"expect": "small", "measure": "store.bytes", "at_most": 100_000}
    options = "--network", "loopback", "--json", "--set", "step.scan.size_bytes=50_000,400_000"
    process = start(tmp_path, [put("scan", 0), claim], *options)
    printed = json.loads(process.communicate(timeout=600)[0])
    assert process.returncode == 1 and printed["runs"] == results_in(tmp_path)["runs"]
    with (tmp_path / "out" / "sweep.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["passed"] for row in rows] == ["True", "False"]
    for row in rows:
        half = int(row["step.scan.size_bytes"]) / 2
        assert half < int(row["store.bytes[d1]"]) < half + 5000
        page = (tmp_path / "out" / row["run"] / "report.html").read_text()
        assert f"{2 * half / 1000:.2f} kB" in page


def test_failed_requests_that_nothing_expects_are_pointed_out(tmp_path):
    sites = [{"name": "h", "role": "hospital", "read_only": ["bulk"]}]
    sites += [{"name": name, "role": "data-centre"} for name in ("d1", "d2")]
    claim = {"expect": "refused", "measure": "transfer.failed", "equals": 1}
    steps = [put("foreseen", 1), claim, put("unforeseen", 1)]
    finish(start(tmp_path, steps, "--network", "loopback", site=sites))
    warnings = [one for one in results_in(tmp_path)["warnings"] if one.startswith("Requests")]
    assert warnings == ["Requests of unforeseen failed (AccessDenied); no expectation covers it."]
