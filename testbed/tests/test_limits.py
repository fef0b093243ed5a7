"""Input past a limit is refused by the real programs, under caps on their memory and CPU time.

No clock is read. A program that read one of these inputs to its end would run into a cap.
"""

import os
import re
import resource
import socket
import subprocess
import sys
import tomllib
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from select import select

import pytest
import tomli_w
from command_line import until

from archistar import postproc, programs, weak_mac
from archistar.cards import bundle, signature
from archistar.emulator import DecoyEmulator, Emulator, steer
from archistar.errors import ArchistarError
from archistar.files import read_toml
from archistar.testbed import sweep
from archistar.testbed.scenario import Scenario
from archistar.testbed.source import Fault, Source

MIB = 1 << 20
CAPS = {
    resource.RLIMIT_DATA: 256 * MIB,
    resource.RLIMIT_CPU: 20,
    resource.RLIMIT_FSIZE: 16 * MIB,
    resource.RLIMIT_CORE: 0,
}
ABSURD = 10**12
SMALL = "at most 16 MiB"
TAGS = "time_ps,channel\n1,1\n"


def capped(command, folder):
    def cap():
        for kind, most in CAPS.items():
            resource.setrlimit(kind, (most, most))

    # Each thread's stack counts as data, so their number must not follow the machine's cores.
    threads = {"OPENBLAS_NUM_THREADS": "1", "TOKIO_WORKER_THREADS": "2"}
    name, *arguments = command.split() if isinstance(command, str) else command
    return subprocess.Popen(
        [sys.executable if name == "python" else programs.find(name), *arguments],
        cwd=folder,
        env=os.environ | threads,
        preexec_fn=cap,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def run(command, folder):
    with capped(command, folder) as process:
        try:
            out, err = process.communicate(timeout=300)
        finally:
            process.kill()
    return process.returncode, out, err


def assert_refused(command, folder, words):
    code, out, err = run(command, folder)
    assert code in (1, 2) and not out and not re.search("Traceback|panicked", err), err
    assert words in err and len(err) < 2000


def make_sparse(path, size=100 << 30):
    with path.open("wb") as file:
        file.truncate(size)


def star(hospitals):
    names = {f"h{n}": "hospital" for n in range(hospitals)} | dict.fromkeys("ab", "data-centre")
    sites = [{"name": name, "role": role, "host": name} for name, role in names.items()]
    links = [{"ends": [name, store]} for name in list(names)[:-2] for store in "ab"]
    return {"generation": 1, "threshold": 2, "site": sites, "link": links}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    make_sparse(folder / "huge")
    make_sparse(folder / "past", 16 * MIB + 1)
    texts = {
        "empty": "",
        "full.toml": "#" * 16 * MIB,
        "nested.toml": "a = " + "[" * 50_000,
        "dotted.toml": "a." * 40_000 + "a = 1",
        "quoted.toml": "[" + """a . "\\"." . 'b' .""" * 5000 + "a]",
        "mixed.toml": "a = " + ("{" + "a." * 60 + "a = ") * 100 + "1" + "}" * 100,
        "65-deep.toml": "a." * 64 + "a = 1",
        "64-deep.toml": "a." * 63 + "a = 1",
        "nested.json": "[" * 50_000,
        "deep.json": '{"loss_db": ' + "[" * 500 + "]" * 500 + "}",
        "long.toml": "#" * 100_001,
        "256.toml": tomli_w.dumps(star(254)),
        "token.toml": 'nats = { url = "127.0.0.1:0", token_file = "huge" }',
        "nats-ca.toml": 'nats = { url = "127.0.0.1:0", ca = "/dev/zero" }',
        "tags.csv": TAGS,
        "line.csv": TAGS + "1" * 65_537,
        "full-line.csv": TAGS + "2,1".ljust(65_536),
        "titles.csv": "title\n" * 101 + TAGS,
        "full-titles.csv": "title\n" * 100 + TAGS,
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    yield folder
    # Not every tool that meets it later knows that it is sparse.
    (folder / "huge").unlink()


def test_the_caps_bite(inputs):
    _, _, err = run(["python", "-c", "bytearray(256 << 20)"], inputs)
    assert "MemoryError" in err
    _, _, err = run(["python", "-c", "open('/dev/zero', 'rb').read()"], inputs)
    assert "MemoryError" in err


@pytest.mark.parametrize("file", ["past", "huge", "/dev/zero"])
@pytest.mark.parametrize(
    "command",
    [
        "archistar-qkd check {}",
        "archistar-qkd node --config {}",
        "archistar-qkd status --config {}",
        "archistar-qkd distill a b --out out --offload https://127.0.0.1:0 --offload-ca {}",
        "archistar-proxy gateway --config {}",
        "archistar-proxy store --config {}",
        "archistar-proxy user list --config {}",
        "archistar-proxy attest {} --config empty",
        "archistar-offload serve --config {}",
        "archistar-fleet board --config {}",
        "archistar-fleet status --config {}",
    ],
)
def test_a_large_file_in_place_of_a_small_one(inputs, command, file):
    assert_refused(command.format(file), inputs, f"{file}: such a file has {SMALL}")


DISTILL = "archistar-qkd distill tags.csv tags.csv --out out"
# Nothing can listen at port 0.
SERVERS = " ".join(f"--offload http://127.0.0.{host}:0" for host in range(1, 18))
REFUSALS = {
    "archistar-qkd inspect huge": "not text",
    "archistar-qkd inspect /dev/zero --format a2": "not text",
    "archistar-qkd inspect huge --format ptu": "not a PicoQuant",
    "archistar-qkd inspect line.csv": "line.csv:3: a line has at most 64 KiB",
    "archistar-qkd inspect titles.csv": "after 100 title rows",
    "archistar-qkd sync huge /dev/zero": "not text",
    "archistar-qkd distill huge tags.csv --out out": "not text",
    "archistar-qkd distill /dev/zero tags.csv --out out": "save it to a file",
    f"{DISTILL} --block-bits 50000001": "to 50000000",
    f"{DISTILL} --offload http://127.0.0.1:0 --offload-timeout-ms 60001": "to 60000 ms",
    f"{DISTILL} {SERVERS}": "at most 16",
    "archistar-qkd check 256.toml": "at most 255 sites",
    "archistar-qkd check nested.toml": "recursion depth",
    "archistar-proxy split empty -k 2 -n 256 --out out": "n ≤ 255",
    f"archistar-proxy split huge -k {ABSURD} -n {ABSURD} --out out": "n ≤ 255",
    f"archistar-proxy plan -k 2 -n {ABSURD} --availability 0.9": "n ≤ 255",
    "archistar-proxy plan -k 2 -n 3 --availability 0.9 --key-rate 1 --size 1EB": "5 TiB",
    "archistar-proxy combine huge /dev/zero --out out": "none of these is a usable share",
    "archistar-offload serve --listen 127.0.0.1:0 --threads 1025": "1 to 1024",
    "archistar-offload worker --config token.toml": SMALL,
    "archistar-offload worker --config nats-ca.toml": SMALL,
    "archistar emulate --out out --seconds 1e12": "limited to 1,000,000 seconds",
    "archistar emulate --out out --seconds 1 --set pair_rate_hz=1e12": "from 0 to 1e+08",
    f"archistar emulate --out out --seconds 1 --set cut={'[' * 5000}": "is no setting",
    "archistar provision huge --out out": SMALL,
    "archistar sign /dev/zero": "no partition table",
    "archistar radio run --out out --flowgraph /dev/zero": SMALL,
    "archistar testbed check /dev/zero": "at most 100,000 bytes",
}


@pytest.mark.parametrize("command", REFUSALS, ids=lambda command: command[:90])
def test_a_command_names_the_limit_and_writes_nothing(inputs, command):
    before = set(inputs.iterdir())
    assert_refused(command, inputs, REFUSALS[command])
    assert set(inputs.iterdir()) == before


@pytest.mark.parametrize(
    "command",
    [
        "archistar-offload check --config full.toml",
        "archistar-qkd inspect full-line.csv",
        "archistar-qkd inspect full-titles.csv",
    ],
)
def test_input_at_the_limit_is_taken(inputs, command):
    code, _, err = run(command, inputs)
    assert code == 0, err


def test_a_party_names_a_certificate_that_is_too_large(inputs, make_topology):
    first = make_topology()["site"][0]["port"]
    listen, *peers = (f"127.0.0.1:{first + offset}" for offset in range(4))
    party = f"archistar party 0 --operator o --listen {listen} --peers {' '.join(peers)}"
    files = "--certificate /dev/zero --key empty --party-ca empty --client-ca empty"
    assert_refused(f"{party} {files}", inputs, SMALL)


def scenario(**document):
    return Scenario(document, check_topology=lambda _: None)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: read_toml(Path("past")), SMALL),
        (lambda: bundle.pack(Path("past"), MIB), SMALL),
        (lambda: signature.sign(Path("empty"), Path("past")), SMALL),
        (lambda: Source.read(Path("long.toml")), "100,000 bytes"),
        (lambda: scenario(site=[{"name": "a", "role": "relay"}] * 65), "at most 64"),
        (lambda: scenario(link=[{"ends": ["a", "b"]}] * 129), "at most 128"),
        (lambda: scenario(step=[{"do": "wait"}] * 1001), "at most 1000"),
        (lambda: scenario(step=[{"do": "wait", "for_s": ABSURD}]), "86400"),
        (lambda: sweep.combinations({"seed": range(1001)}), "1 to 1,000"),
        (lambda: sweep.combinations(dict.fromkeys("abcd", range(1000))), "1 to 1,000"),
        (lambda: sweep.parse("seed=" + "[" * 5000), "nested too deeply"),
        (lambda: sweep.apply({}, {"a." * 5000 + "a": 1}), "nested too deeply"),
        (lambda: steer(Path("nested.json"), {"cut": True}), "nested too deeply"),
        (lambda: steer(Path("deep.json"), {"cut": True}), "nested too deeply"),
        (lambda: Emulator().stream(1_000_001), "1,000,000 seconds"),
        (lambda: DecoyEmulator().stream(ABSURD), "1,000,000 seconds"),
        (lambda: steer(Path("past"), {"cut": True}), "at most 64 KiB"),
        (lambda: postproc.toeplitz([1], [1], ABSURD), "more than 1073741824 bits"),
        (lambda: weak_mac.simulate("wegman-carter", signals=65_537), "to 65536"),
        (lambda: weak_mac.simulate("wegman-carter", hash_bits=21), "to 20"),
    ],
)
def test_a_function_names_the_limit(inputs, monkeypatch, call, words):
    """These run without a cap, so each input is one that would do no harm if it were taken."""
    monkeypatch.chdir(inputs)
    with pytest.raises((ArchistarError, Fault, ValueError), match=words):
        call()


@pytest.mark.parametrize("read", [read_toml, lambda path: Source.read(path).parse()])
def test_toml_is_nested_at_most_64_deep(inputs, read):
    assert read(inputs / "64-deep.toml")
    for name in "65-deep", "nested", "dotted", "quoted", "mixed":
        with pytest.raises(ArchistarError, match=f"{name}.toml: .* too deeply; the limit is 64"):
            read(inputs / f"{name}.toml")


def test_a_fault_below_a_long_text_is_found_by_bisection(monkeypatch):
    source = Source("file", 'description = """' + "\n" * 2000 + '"""\nseed = -1\n')
    parsed, loads = [], tomllib.loads
    monkeypatch.setattr(tomllib, "loads", lambda text: parsed.append(text) or loads(text))
    assert str(source.error(Fault(("seed",), "why"))) == "file:2002: seed: why"
    assert len(parsed) < 100


@pytest.fixture
def site(make_topology, tmp_path):
    """The folder of a hospital whose peers are away."""
    (tmp_path / "topology.toml").write_text(tomli_w.dumps(make_topology()))
    programs.run("archistar-qkd", "provision", "--out", tmp_path, tmp_path / "topology.toml")
    return tmp_path / "hospital-a"


def test_a_node_names_each_of_its_files_that_is_too_large(site):
    tls = read_toml(site / "node.toml")["key_delivery"]["tls"]
    named = [tls[name] for name in ("certificate", "key", "ca", "crl")]
    (site / "storage.key").write_bytes(os.urandom(32))
    for name in ["storage.key", "seeds/dc-1.seed", *named]:
        kept = (site / name).read_bytes()
        make_sparse(site / name)
        assert_refused("archistar-qkd node --config node.toml", site, f"{name}: such a file")
        (site / name).write_bytes(kept)


@contextmanager
def serving(command, folder, admin):
    """A capped server, which must be healthy before and after."""

    def is_healthy():
        assert process.poll() is None, process.stderr.read()
        with suppress(OSError), closing(HTTPConnection(admin, timeout=60)) as link:
            link.request("GET", "/healthz")
            return link.getresponse().status == 200

    with capped(command, folder) as process:
        try:
            until(is_healthy)
            yield
            assert is_healthy()
        finally:
            process.kill()


def flood(address, start):
    """Sends `start` and then bytes without end, until the server hangs up. Returns its answer."""
    host, _, port = address.rpartition(":")
    with socket.create_connection((host, int(port)), timeout=60) as link, suppress(ConnectionError):
        link.sendall(start)
        while not select([link], [link], [], 60)[0]:
            link.send(b"x" * 65_536)
        return link.recv(1000)
    return b""


def post(path):
    head = f"POST {path} HTTP/1.1\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {ABSURD}\r\n\r\n".encode()


ENDLESS_HEAD = b"GET / HTTP/1.1\r\nName: "


def test_a_node_outlives_endless_input(site):
    node = read_toml(site / "node.toml")
    with serving("archistar-qkd node --config node.toml", site, node["admin"]):
        assert b" 431 " in flood(node["admin"], ENDLESS_HEAD)
        assert b" 413 " in flood(node["admin"], post("/admission/dc-1"))
        for address in [node["listen"], node["key_delivery"]["listen"]]:
            flood(address, b"\xff" * 8)


def test_the_offload_service_outlives_endless_requests(make_topology, tmp_path):
    address = f"127.0.0.1:{make_topology()['site'][0]['port']}"
    command = f"archistar-offload serve --listen {address} --operator o --threads 1"
    with serving(command, tmp_path, address):
        assert b" 431 " in flood(address, ENDLESS_HEAD)
        for path in ["/v1/decode", "/v1/amplify"]:
            assert b" 413 " in flood(address, post(path))
