"""ETSI GS QKD 014 and 004 between the demo's hospitals, and links fed by an 014 device."""

import base64
import json
import os
import signal
import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from etsi import Application, Device

NOT_FOUND = "one or more keys specified are not found on KME"


@pytest.fixture(scope="module")
def network(make_topology, launch):
    topology = make_topology()
    topology["site"][0]["applications"] += ["lab-a"]
    topology["site"][1]["applications"] += ["lab-b"]
    with launch(topology, start=False) as network:
        start_nodes(network)
        network.wait_for_key(200_000)
        yield network


@pytest.fixture
def a(network):
    return Application(network.kme("sae-a"))


@pytest.fixture
def b(network):
    return Application(network.kme("sae-b"))


def start_nodes(network):
    for link in network.plan["links"]:
        network.start_emulator(link)
    for site in network.sites:
        network.start_site(site, "node")
    network.wait(lambda: all(map(network.status, network.sites)), "the nodes")


def kill_and_restart(network, site, *applications):
    network.processes.stop(f"{site}.node", how=signal.SIGKILL)
    network.start_site(site, "node")
    network.wait(lambda: all(link["up"] for link in network.status(site)["links"]), "the links")
    network.wait_for_key(100_000)
    for application in applications:
        application.connection.close()


def share(master, slave, **request):
    keys = master.enc_keys(slave, **request)
    assert slave.dec_keys(master, keys) == (200, {"keys": keys})
    return keys


def test_both_hospitals_fetch_the_same_key_by_get_in_both_directions(a, b):
    for master, slave in [(a, b), (b, a)]:
        (key,) = master.ok("GET", f"keys/{slave.id}/enc_keys")["keys"]
        assert slave.ok("GET", f"keys/{master.id}/dec_keys?key_ID={key['key_ID']}") == {
            "keys": [key]
        }
        assert len(base64.b64decode(key["key"])) == 32
        assert uuid.UUID(key["key_ID"]).version == 4
        assert key["key_extension"] == {
            "archistar_level": "its",
            "archistar_assumptions": ["OS randomness", "emulated link"],
        }


@pytest.mark.parametrize(("number", "size"), [(1, 8), (5, 1000), (128, 256), (3, 32768)])
def test_keys_have_any_size_in_whole_bytes(a, b, number, size):
    keys = share(a, b, number=number, size=size)
    assert [len(base64.b64decode(key["key"])) for key in keys] == [size // 8] * number
    assert len({key["key_ID"] for key in keys}) == len({key["key"] for key in keys}) == number


def test_status_has_the_standards_fields(a):
    status = a.ok("GET", "keys/sae%2Db/status")
    assert 0 < status.pop("stored_key_count") <= status["max_key_count"]
    assert status.pop("status_extension")["archistar_level"] == "its"
    assert status == {
        "source_KME_ID": "hospital-a",
        "target_KME_ID": "hospital-b",
        "master_SAE_ID": "sae-a",
        "slave_SAE_ID": "sae-b",
        "key_size": 256,
        "max_key_count": 65536,
        "max_key_per_request": 128,
        "max_key_size": 32768,
        "min_key_size": 8,
        "max_SAE_ID_count": 0,
    }


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "message"),
    [
        ("GET", "sae-b/enc_keys?size=100", None, 400, "size shall be a multiple of 8"),
        ("GET", "sae-b/enc_keys?size=0", None, 400, "size shall be from"),
        ("GET", "sae-b/enc_keys?size=32776", None, 400, "size shall be from"),
        ("GET", "sae-b/enc_keys?number=0", None, 400, "number shall be from"),
        ("GET", "sae-b/enc_keys?number=129", None, 400, "number shall be from"),
        ("GET", "sae-b/enc_keys?number=128&size=32768", None, 400, "several requests"),
        ("GET", "sae-b/enc_keys?number=-1", None, 400, "malformed"),
        ("POST", "sae-b/enc_keys", "{", 400, "malformed"),
        ("POST", "sae-b/enc_keys", "[]", 400, "malformed"),
        ("POST", "sae-b/enc_keys", {"size": 2**70}, 400, "malformed"),
        ("POST", "sae-b/enc_keys", {"additional_slave_SAE_IDs": ["lab-b"]}, 400, "not supported"),
        ("POST", "sae-b/enc_keys", {"extension_mandatory": [{"x": 1}]}, 400, "are supported"),
        ("POST", "sae-b/enc_keys", {"extension_mandatory": [{"archistar_level": 1}]}, 400, "met"),
        ("GET", "nobody/enc_keys", None, 400, "no SAE is called"),
        ("GET", "nobody/status", None, 400, "no SAE is called"),
        ("GET", "sae-a/enc_keys", None, 400, "not yourself"),
        ("GET", "sae-b/dec_keys", None, 400, "key_ID"),
        ("GET", "sae-b/dec_keys?key_ID=x", None, 400, NOT_FOUND),
        ("POST", "sae-b/dec_keys", {"key_IDs": []}, 400, "from 1 to 128"),
        ("POST", "sae-b/dec_keys", {"key_IDs": [{"key_ID": "x"}] * 129}, 400, "from 1 to 128"),
        ("PUT", "sae-b/enc_keys", None, 405, "GET or POST"),
        ("GET", "sae-b/keys", None, 404, "enc_keys"),
    ],
)
def test_a_faulty_request_gets_the_standards_error(a, method, path, body, status, message):
    got, answer = a.call(method, f"keys/{path}", body)
    assert got == status
    assert message in answer["message"]


@pytest.mark.parametrize("length", [65_537, 10**12])
def test_a_long_body_is_refused_before_it_is_sent(a, length):
    a.connection.request("POST", "/api/v1/keys/sae-b/enc_keys", headers={"Content-Length": length})
    response = a.connection.getresponse()
    assert (response.status, b"65536 bytes" in response.read()) == (400, True)


def test_streams_are_held_to_their_limits(network):
    lab = Application(network.kme("lab-b"))
    for name, most in {"timeout": 30_000, "ttl": 86_400}.items():
        refused = lab.stream("open_connect", destination="sae-b", qos={name: most + 1})
        assert (refused["status"], refused["qos"][name]) == (7, most)
    opened = [lab.stream("open_connect", destination="sae-b") for _ in range(32)]
    assert "32" in str(lab.call("POST", "streams/open_connect", {"destination": "sae-b"}))
    for stream in opened:
        lab.stream("close", key_stream_id=stream["key_stream_id"])


def test_options_that_can_be_met_or_ignored_are(a, b):
    assert len(a.ok("POST", "keys/sae-b/enc_keys")["keys"]) == 1
    mandatory, optional = [{"archistar_level": "computational"}], [{"x": 1}]
    (key,) = share(a, b, extension_mandatory=mandatory, extension_optional=optional)
    assert key["key_extension"]["archistar_level"] == "its"


def test_a_key_goes_once_to_its_slave_and_to_no_one_else(network, a, b):
    keys, lab = a.enc_keys(b, number=2), Application(network.kme("lab-b"))
    away = Application({**network.kme("sae-a"), "url": network.kme("sae-b")["url"]})
    assert lab.dec_keys(a, keys)[0] == away.dec_keys(a, keys)[0] == 401
    for caller, master, asked in [
        (a, a, keys),
        (a, b, keys),
        (b, lab, keys),
        (b, a, [*keys, {"key_ID": str(uuid.uuid4())}]),
        (b, a, [*keys, keys[0]]),
    ]:
        status, answer = caller.dec_keys(master, asked)
        assert (status, answer["message"]) == (400, NOT_FOUND)

    def race(_):
        return Application(network.kme("sae-b")).dec_keys(a, keys)

    answers = list(ThreadPoolExecutor(6).map(race, range(6)))
    assert [answer for answer in answers if answer[0] != 400] == [(200, {"keys": keys})]


def test_simultaneous_requests_at_both_ends_get_distinct_keys(network):
    def work(names):
        master, slave = (Application(network.kme(name)) for name in names)
        return [key["key"] for _ in range(3) for key in share(master, slave, number=2)]

    pairs = [("sae-a", "sae-b"), ("sae-b", "sae-a"), ("lab-a", "lab-b"), ("lab-b", "sae-a")]
    assert len({key for keys in ThreadPoolExecutor(4).map(work, pairs) for key in keys}) == 24


def test_two_applications_of_one_site_share_a_key(network, a):
    (key,) = share(a, Application(network.kme("lab-a")))
    assert key["key_extension"]["archistar_assumptions"] == ["OS randomness"]


def test_curl_is_a_client(network, a, b):
    kme = network.kme("sae-a")
    command = ["curl", "-sSf", "--noproxy", "*", "--cacert", kme["ca"], "--cert", kme["cert"]]
    command += ["--key", kme["key"], f"{kme['url']}/api/v1/keys/sae-b/enc_keys?number=2"]
    container = json.loads(subprocess.check_output(command))
    assert b.dec_keys(a, container["keys"]) == (200, container)


@pytest.mark.slow
def test_an_independent_client_fetches_the_same_keys(network, pytestconfig):
    """The client takes minutes to compile."""
    if subprocess.call("pkg-config libsodium openssl", shell=True) != 0:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("the client needs the libraries that .ci/packages installs")
    manifest = Path(__file__).parent / "etsi014-client" / "Cargo.toml"
    command = ["cargo", "run", "--quiet", "--locked", "--manifest-path", manifest]
    command += ["--target-dir", pytestconfig.rootpath / "target" / "etsi014-client", "--"]
    for kme in map(network.kme, ("sae-a", "sae-b")):
        port = kme["url"].rpartition(":")[2]
        command += [port, kme["sae_id"], kme["cert"], kme["key"], kme["ca"]]
    environment = os.environ | {"E14_NO_BINDINGS": "1", "NO_PROXY": "*"}
    status, *keys = subprocess.check_output(command, env=environment, text=True).splitlines()
    assert status == "sae-a sae-b"
    assert keys[:3] == keys[3:]
    assert len(set(keys)) == 3


def open_stream(first, second, **qos):
    opened = first.stream("open_connect", destination=second.id, qos=qos)
    name = {"key_stream_id": opened["key_stream_id"]}
    joined = second.stream("open_connect", destination=first.id, qos=qos, **name)
    assert (opened["status"], joined["status"]) == (1, 0)
    return name


@pytest.mark.parametrize("names", [("sae-a", "sae-b"), ("sae-b", "sae-a"), ("sae-a", "lab-a")])
def test_a_stream_gives_both_ends_the_same_chunks_whoever_asks_first(network, names):
    first, second = (Application(network.kme(name)) for name in names)
    name = open_stream(first, second, key_chunk_size=100, timeout=30_000)

    def read(end, count):
        return [end.stream("get_key", **name) for _ in range(count)]

    ours, theirs = read(first, 4), read(second, 8)
    ours += read(first, 4)
    together = ThreadPoolExecutor(2).map(read, (first, second), (6, 6))
    for chunks, more in zip((ours, theirs), together, strict=True):
        chunks += more
    assert ours == theirs
    assert [(chunk["status"], chunk["index"]) for chunk in ours] == [(0, i) for i in range(14)]
    buffers = {base64.b64decode(chunk["key_buffer"]) for chunk in ours}
    assert [len(buffer) for buffer in buffers] == [100] * 14
    for end in (first, second):
        assert end.stream("close", **name) == {"status": 0}
        assert end.call("POST", "streams/get_key", name)[0] == 400


def test_a_chunk_is_fetched_once_by_index_and_only_by_the_streams_ends(network, a, b):
    name, lab = open_stream(a, b, timeout=30_000), Application(network.kme("lab-b"))
    late, early = (b.stream("get_key", index=index, **name) for index in (20, 3))
    assert [a.stream("get_key", index=index, **name) for index in (3, 20)] == [early, late]
    assert (late["index"], a.stream("get_key", **name)["index"]) == (20, 21)
    for index in (20, 5000):
        assert a.call("POST", "streams/get_key", {"index": index, **name})[0] == 400
    assert lab.call("POST", "streams/get_key", name)[0] == 400
    assert (
        lab.stream("open_connect", destination=a.id, qos={"timeout": 3000}, **name)["status"] == 1
    )
    assert lab.stream("get_key", **name)["status"] == 3


def test_streams_report_the_standards_statuses(network, a):
    lab = Application(network.kme("lab-a"))
    refused = a.stream(
        "open_connect", destination=lab.id, qos={"key_chunk_size": 5000, "min_bps": 1}
    )
    assert (refused["status"], refused["qos"]["key_chunk_size"]) == (7, 1024)
    assert (
        a.call("POST", "streams/open_connect", {"source": lab.id, "destination": "sae-b"})[0] == 401
    )

    name = open_stream(lab, a, key_chunk_size=256)
    assert a.stream("open_connect", destination=lab.id, **name)["status"] == 5
    statuses = [lab.stream("get_key", **name)["status"] for _ in range(257)]
    assert statuses == [0] * 256 + [2]
    assert a.stream("get_key", **name)["status"] == lab.stream("get_key", **name)["status"] == 0

    lab.stream("close", **name)
    again = lab.stream("open_connect", destination=a.id, qos={"key_chunk_size": 256}, **name)
    assert again["status"] == 5
    assert a.stream("get_key", index=256, **name)["status"] == 0
    assert a.stream("get_key", **name)["status"] == 3

    name = open_stream(lab, a, ttl=2)
    time.sleep(2.1)
    assert a.call("POST", "streams/get_key", name)[0] == 400


def test_a_key_is_delivered_once_across_kill_9_of_either_node(network, a, b):
    taken, waiting = share(a, b), a.enc_keys(b)
    state = b"".join(path.read_bytes() for path in (network.bundles / "hospital-b/state").iterdir())
    assert uuid.UUID(waiting[0]["key_ID"]).bytes in state
    assert base64.b64decode(waiting[0]["key"]) not in state

    kill_and_restart(network, "hospital-b", b)
    kill_and_restart(network, "hospital-a", a)
    assert b.dec_keys(a, taken)[0] == 400
    assert b.dec_keys(a, waiting) == (200, {"keys": waiting})
    kill_and_restart(network, "hospital-b", b)
    assert b.dec_keys(a, waiting)[0] == 400
    assert share(a, b)[0]["key"] not in (taken[0]["key"], waiting[0]["key"])


def test_keys_flow_with_one_data_centre_down_and_never_through_a_single_one(network, a, b):
    try:
        network.processes.stop("dc-1.node", how=signal.SIGKILL)
        share(a, b)
        share(b, a)
        network.processes.stop("dc-2.node", how=signal.SIGKILL)
        status, answer = a.call("GET", "keys/sae-b/enc_keys")
        assert status == 503
        assert "down" in answer["message"]
    finally:
        network.start_site("dc-1", "node")
        network.start_site("dc-2", "node")
    network.wait_for_key(100_000)
    share(a, b)


def test_without_a_fibre_only_sites_that_allow_it_get_computational_keys(make_topology, launch):
    topology = make_topology("h-d1 h-d2") | {"buckets": {}}
    for link in topology["link"]:
        link["fibre"] = False
    for site in topology["site"]:
        site["applications"] = [f"at-{site['name']}"]
        if site["name"] != "d2":
            site["key_delivery"] = {"level": "computational", "max_key_count": 2, "key_ttl_s": 3}
    with launch(topology, start=False) as network:
        start_nodes(network)
        network.wait_for_key(1)
        h, d1, d2 = (Application(network.kme(f"at-{site}")) for site in ("h", "d1", "d2"))
        assert share(h, d1)[0]["key_extension"]["archistar_level"] == "computational"
        for master, slave, request, reason in [
            (h, d1, {"extension_mandatory": [{"archistar_level": "its"}]}, "no fibre"),
            (h, d2, {}, "takes only its keys"),
            (d2, h, {}, "no fibre"),
            (h, d1, {"number": 3}, "more than 2 keys"),
        ]:
            status, answer = master.call("POST", f"keys/{slave.id}/enc_keys", request)
            assert status == 503
            assert reason in answer["message"]
        unfetched = h.enc_keys(d1, number=2)
        time.sleep(4.1)
        assert d1.dec_keys(h, unfetched)[0] == 400


def test_a_link_takes_its_key_from_a_device(make_topology, launch, tmp_path):
    topology = make_topology("h-d1 h-d2") | {"buckets": {}}
    topology["link"][1]["fibre"] = False
    for site in topology["site"]:
        site["applications"] = [f"at-{site['name']}"]

    def problem(site, peer):
        return network.link_status(site, peer)["problem"] or ""

    with Device(tmp_path).running() as device:
        device.stock, topology["link"][0]["devices"] = 40, device.ends()
        with launch(topology, start=False) as network:
            start_nodes(network)
            network.wait(lambda: "the buffer is empty" in problem("h", "d1"), "a complaint", 60)
            device.stock = 1 << 20
            network.wait_for_key(400_000)
            network.wait(
                lambda: not device.waiting, "the keys from before the pause to be used", 60
            )
            assert device.callers == {
                ("alice", "/api/v1/keys/bob/enc_keys"),
                ("bob", "/api/v1/keys/alice/dec_keys"),
            }
            h, d1 = Application(network.kme("at-h")), Application(network.kme("at-d1"))
            # More than the link's seed holds.
            keys = share(h, d1, number=8, size=32768)
            assert keys[0]["key_extension"]["archistar_assumptions"] == ["OS randomness"]

            device.differs = True
            share(d1, h, number=8, size=32768)
            network.wait(lambda: "different keys" in problem("d1", "h"), "a complaint", 60)
