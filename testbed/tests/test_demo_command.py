"""`archistar demo`, as its user runs it."""

import json
import os
import signal
import time
from importlib import resources

import boto3
import pydicom
import pytest
import tomli_w
from botocore.config import Config
from command_line import archistar, children, finish, is_running, stat, until


@pytest.fixture
def serve():
    started = []

    def serve(out):
        started.append(process := archistar("demo", "--serve", "--out", out))
        while "Serving" not in (line := process.stderr.readline()):
            assert line
        return process, json.loads((out / "endpoints.json").read_text())

    yield serve
    for process in started:
        process.kill()
        process.communicate()


def client(endpoints, gateway):
    return boto3.client(
        "s3",
        endpoint_url=endpoints["gateways"][gateway]["url"],
        aws_access_key_id=endpoints["credentials"][0]["access_key"],
        aws_secret_access_key=endpoints["credentials"][0]["secret_key"],
        region_name="us-east-1",
        config=Config(proxies={}),
    )


def test_files_arrive_and_the_report_shows_them(tmp_path):
    out = tmp_path / "out"
    assert "hospital-b \N{EN DASH} dc-3" in finish(
        archistar("demo", "--out", out, "--bucket", "its")
    )
    original = resources.files("pydicom") / "data" / "test_files" / "CT_small.dcm"
    assert (out / "received" / "CT_small.dcm").read_bytes() == original.read_bytes()
    assert pydicom.dcmread(out / "received" / "CT_small.dcm").Modality == "CT"

    contents = {
        "empty": b"",
        "<b>r\N{LATIN SMALL LETTER O WITH DIAERESIS}ntgen [red]+1%.bin": os.urandom(30_000_000),
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    results = json.loads(
        finish(archistar("demo", "--json", "--out", out, *(tmp_path / n for n in contents)))
    )
    assert results.keys() == {"report", "sender", "receiver", "stopped", "transfers", "links"}
    assert [file["bucket"] for file in results["transfers"]] == ["bulk", "bulk"]
    for name, content in contents.items():
        assert (out / "received" / name).read_bytes() == content
    page = (out / "report.html").read_text()
    assert (
        "&lt;b&gt;r" in page
        and "<b>" not in page
        and "http" not in page.replace("base64", "").split("data:")[0]
    )

    large = tmp_path / "large"
    large.write_bytes(bytes(3_000_000))
    assert "not enough key" in finish(archistar("demo", large, "--out", out, "--bucket", "its"), 1)
    assert not (out / "received" / "large").exists()


def test_bad_arguments_get_a_message_before_anything_starts(tmp_path):
    out, twins = tmp_path / "out", [tmp_path / "a" / "scan", tmp_path / "b" / "scan"]
    for file in twins:
        file.parent.mkdir()
        file.touch()
    assert "is not a file" in finish(archistar("demo", tmp_path / "absent", "--out", out), 1)
    assert "2 files are called scan" in finish(archistar("demo", *twins, "--out", out), 1)
    assert "takes no FILE" in finish(archistar("demo", twins[0], "--serve", "--out", out), 1)
    assert not out.exists()


def test_sending_files_takes_two_hospitals(tmp_path):
    roles = {"ward": "hospital", "north": "data-centre", "south": "data-centre"}
    sites = [{"name": name, "role": role, "host": "127.0.0.1"} for name, role in roles.items()]
    for number, site in enumerate(sites):
        site["port"] = 7400 + 100 * number
    links = [{"ends": ["ward", store]} for store in ("north", "south")]
    topology = {"generation": 1, "threshold": 2, "site": sites, "link": links}
    (tmp_path / "topology.toml").write_text(tomli_w.dumps(topology))
    assert "too few hospitals" in finish(archistar("demo", "--out", tmp_path), 1)


def test_ctrl_c_leaves_no_process_behind(tmp_path):
    process = archistar("demo", "--out", tmp_path)
    pids = until(lambda: len(pids := children(process)) == 16 and pids)
    process.send_signal(signal.SIGINT)
    finish(process, 130)
    assert not any(map(is_running, pids))


def test_a_served_network_rests_survives_a_store_and_resumes_after_a_kill(tmp_path, serve):
    process, endpoints = serve(tmp_path)
    assert "already running" in finish(archistar("demo", "--serve", "--out", tmp_path), 1)
    assert (len(endpoints["gateways"]), len(endpoints["stores"]), endpoints["threshold"]) == (
        2,
        3,
        2,
    )
    assert [kme["sae_id"] for kme in endpoints["kmes"]] == ["sae-a", "sae-b"]
    assert len({user["access_key"] for user in endpoints["credentials"]}) == 3
    pids = children(process)
    assert len(pids) == 16

    def is_resting():
        def ticks():
            return sum(int(stat(pid)[11]) + int(stat(pid)[12]) for pid in pids)

        before = ticks()
        time.sleep(2)
        return ticks() - before < 0.1 * os.sysconf("SC_CLK_TCK")

    until(is_resting)

    contents = {"its": os.urandom(20_000), "bulk": os.urandom(2_000_000)}
    os.kill(endpoints["stores"][1]["pid"], signal.SIGKILL)
    for bucket, content in contents.items():
        client(endpoints, 0).put_object(Bucket=bucket, Key="scan", Body=content)
    assert not is_running(endpoints["stores"][1]["pid"])

    process.kill()
    until(lambda: not any(map(is_running, pids)))
    process, resumed = serve(tmp_path)
    assert resumed["credentials"] == endpoints["credentials"]
    for bucket, content in contents.items():
        assert client(resumed, 1).get_object(Bucket=bucket, Key="scan")["Body"].read() == content

    pids = children(process)
    assert len(pids) == 16
    process.terminate()
    finish(process)
    assert not any(map(is_running, pids)) and not (tmp_path / "endpoints.json").exists()
