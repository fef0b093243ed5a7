"""The scenarios that come with the package, run as their user runs them."""

import csv
import json
import re
import struct

import pytest
from command_line import archistar, finish
from results_fields import checked


def run(name, out, *options):
    finish(archistar("testbed", "run", name, "--out", out, *options))
    results = checked(json.loads((out / "results.json").read_text()))
    assert results["passed"] and len(results["expectations"]) >= 7
    return results


def verdicts(results):
    return {expectation["verdict"] for expectation in results["expectations"]}


def packets(pcap):
    """The IP packets in a capture of PPP frames."""
    data, offset = pcap.read_bytes(), 24
    assert struct.unpack_from("I16xI", data) == (0xA1B2C3D4, 9)
    while offset < len(data):
        (length,) = struct.unpack_from("I", data, offset + 8)
        yield data[offset + 18 : (offset := offset + 16 + length)]
    assert offset == len(data)


def test_graz(ns3, tmp_path):
    results = run("graz", tmp_path, "--pcap")
    assert (results["network"], verdicts(results)) == ("ns-3", {"passed"})
    assert [route["used"] for route in results["topology"]["routes"]] == [True] * 4

    for wire, counts in results["summary"]["wire"].items():
        captured = list(packets(tmp_path / "pcap" / f"{wire}.pcap"))
        in_udp = sum(len(packet) for packet in captured if packet[9] == 17)
        assert in_udp == pytest.approx(counts["esp_bytes"], rel=0.05) and in_udp > 8_000_000
        assert len({packet[12:16] for packet in captured}) == 2
        assert not any(b"HTTP/1.1" in packet for packet in captured)

    with (tmp_path / "link.csv").open() as file:
        last = list(csv.DictReader(file))[-1]
    assert int(last["distilled_bits"]) == results["summary"]["link"][last["link"]]["distilled_bits"]
    page = (tmp_path / "report.html").read_text()
    assert page.count('class="route ') == 4 and page.count("<img") == 8
    assert all(url.startswith("data:") for url in re.findall('(?:src|href)="([^"]*)', page))
    assert not (tmp_path / ".network").exists()


def test_weak_mac(tmp_path):
    assert verdicts(run("weak-mac", tmp_path)) == {"passed"}
    assert "Forged messages" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["metro", "eavesdropper", "offload"])
def test_through_ns3(ns3, tmp_path, name):
    results = run(name, tmp_path)
    assert (results["network"], verdicts(results)) == ("ns-3", {"passed"})


@pytest.mark.slow
def test_graz_on_loopback_skips_only_what_needs_wires(tmp_path):
    results = run("graz", tmp_path, "--network", "loopback")
    skipped = [one["condition"] for one in results["expectations"] if one["verdict"] == "skipped"]
    assert [condition.partition(".")[0] for condition in skipped] == ["wire", "tunnel"]
