"""What the demo's network promises, watched from its links and its stores."""

import base64
import os
import resource
import signal
import socket
import subprocess
import urllib.request
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest
from botocore.exceptions import ClientError
from wiretap import Wiretap

from archistar import programs

A, B, STORES = "hospital-a", "hospital-b", ["dc-1", "dc-2", "dc-3"]
KEY_BITS = 400_000


@pytest.fixture(scope="module")
def tapped(make_topology, launch):
    with launch(make_topology(), start=False) as network:
        taps = [Wiretap(network, A, "dc-1"), Wiretap(network, B, "dc-1")]
        network.start(KEY_BITS)
        yield network, taps
        for tap in taps:
            tap.close()


@pytest.fixture
def network(tapped):
    return tapped[0]


def pad_bits(network, site=A):
    links = network.status(site)["links"]
    return {link["peer"]: link["send"]["pad_bits"] + link["receive"]["pad_bits"] for link in links}


def stored_files(network, store):
    return [path for path in (network.bundles / store / "shares").rglob("*") if path.is_file()]


def stored_bytes(network, store):
    return sum(path.stat().st_size for path in stored_files(network, store))


def read_at_b(network, bucket, name):
    network.s3(B).get_waiter("object_exists").wait(
        Bucket=bucket, Key=name, WaiterConfig={"Delay": 1, "MaxAttempts": 30}
    )
    return network.s3(B).get_object(Bucket=bucket, Key=name)["Body"].read()


@pytest.mark.parametrize("bucket", ["its", "bulk"])
def test_neither_links_nor_stores_nor_logs_show_a_files_content_or_name(tapped, bucket):
    network, taps = tapped
    name, line = f"mammogram-of-patient-4711-{bucket}", b"Diagnosis: nothing to worry about. "
    content = line * 570
    network.s3(A).put_object(Bucket=bucket, Key=name, Body=content, Metadata={"ward": "oncology"})
    assert read_at_b(network, bucket, name) == content

    wire = [bytes(seen) for tap in taps for seen in tap.connections]
    files = [path for store in STORES for path in stored_files(network, store)]
    logs = network.processes.log("any").parent.iterdir()
    places = wire + [bytes(path) + path.read_bytes() for path in [*files, *logs]]
    assert sum(map(len, wire)) > len(content) and files
    for secret in (line, name.encode(), b"oncology"):
        for form in (secret[:12], secret.hex().encode(), base64.b64encode(secret)[:8]):
            assert not any(form in place for place in places), form
    # The S3 requests to the stores are hidden too.
    assert not any(b"HTTP/1.1" in seen for seen in wire)


def test_an_its_write_spends_a_key_bit_for_each_share_bit_and_at_most_5_percent_more(network):
    size = 100_000
    pad_before = pad_bits(network)
    bytes_before = {store: stored_bytes(network, store) for store in STORES}
    network.s3(A).put_object(Bucket="its", Key="scan", Body=os.urandom(size))
    for store in STORES:
        share_bits = 8 * (stored_bytes(network, store) - bytes_before[store])
        spent_bits = pad_bits(network)[store] - pad_before[store]
        assert 8 * size <= share_bits <= spent_bits <= 1.05 * 8 * size


def test_bulk_traffic_spends_no_pad(network):
    before = pad_bits(network), pad_bits(network, B)
    content = os.urandom(5_000_000)
    network.s3(A).put_object(Bucket="bulk", Key="slide", Body=content)
    assert read_at_b(network, "bulk", "slide") == content
    assert (pad_bits(network), pad_bits(network, B)) == before
    assert all(link["send"]["rekeying_bits"] > 0 for link in network.status(A)["links"])


def test_a_file_too_large_for_the_key_gets_an_error_and_no_weaker_mode(network):
    before = [stored_bytes(network, store) for store in STORES]
    with pytest.raises(ClientError, match=r"not enough key.*holds at most"):
        network.s3(A).put_object(Bucket="its", Key="too-large", Body=bytes(1_000_000))
    assert [stored_bytes(network, store) for store in STORES] == before
    assert "Contents" not in network.s3(A).list_objects_v2(Bucket="its", Prefix="too-large")


def test_status_metrics_and_health_describe_the_links(network):
    status = programs.run("archistar-qkd", "status", "--config", network.config(A, "node"))
    assert "link to dc-2: up\n  level  its (OS randomness, emulated link)\n  QBER   1." in status

    def get(path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return opener.open(f"http://{network.sites[A]['admin']}{path}").read().decode()

    assert get("/readyz") == "ok\n"
    lines = [line.rsplit(" ", 1) for line in get("/metrics").splitlines() if line[0] != "#"]
    metrics = {name: float(value) for name, value in lines}
    assert metrics['archistar_link_locked{peer="dc-2"}'] == 1
    assert metrics['archistar_link_qber{peer="dc-2"}'] == pytest.approx(0.015, abs=0.005)
    assert metrics['archistar_link_key_rate{peer="dc-2"}'] > 10_000
    assert metrics['archistar_link_stock_bits{peer="dc-2",direction="receive"}'] > 0
    assert metrics['archistar_link_distilled_bits_total{peer="dc-2"}'] >= 2 * KEY_BITS - 65_536


def test_a_full_admin_port_refuses_admissions_and_still_answers(network):
    host, port = network.sites["dc-3"]["admin"].rsplit(":", 1)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    for pid in 0, network.processes.pid("dc-3.node"):
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (most_files, most_files))

    def status_of(method, path, body=None):
        with closing(HTTPConnection(host, port, timeout=60)) as connection:
            connection.request(method, path, body, {"content-type": "application/json"})
            return connection.getresponse().status

    with ExitStack() as held:

        def is_full_after(more):
            for _ in range(more):
                held.enter_context(socket.create_connection((host, port)))
            return status_of("POST", "/admission/nowhere", "{}") == 503

        assert not is_full_after(1000)
        # Other clients' connections come and go.
        assert any(is_full_after(24) for _ in range(3))
        assert status_of("GET", "/healthz") == 200


def test_a_second_node_cannot_use_the_same_key_store(network):
    command = [programs.find("archistar-qkd"), "node", "--config", network.config(A, "node")]
    second = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert second.returncode == 1 and "is another node running" in second.stderr


@pytest.mark.parametrize("site", [A, "dc-2"])
def test_a_killed_node_resumes_with_its_key_and_makes_more(network, site):
    network.wait_for_key(KEY_BITS)
    network.processes.stop(f"{site}.node", how=signal.SIGKILL)
    network.start_site(site, "node")
    network.wait_for_key(KEY_BITS // 2)
    assert network.link_status(site, A if site != A else "dc-2")["discarded_bits"] < KEY_BITS

    content = os.urandom(60_000)
    network.s3(A).put_object(Bucket="its", Key=f"after-{site}", Body=content)
    assert read_at_b(network, "its", f"after-{site}") == content
    network.wait_for_key(KEY_BITS)
