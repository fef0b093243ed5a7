"""The fleet, with a real NATS server, simulated FPGAs and a real gateway.

`pytest proxy/tests/test_fleet.py -m slow -k figures -s` prints the figures of the docs.
"""

import fcntl
import json
import re
import signal
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest
from fleet_rig import PRESENT, RHO, SHARING, describe, encode, running_fleet, signed
from proxy_checks import eventually, noise, read, require
from proxy_cluster import ALICE, client, free_port, output

BUILDER = Path(__file__).parents[2] / "fpga/tests/board_model.py"
# A vector of PRESENT's designers. Its key is the last of all.
PLAINTEXT, CIPHERTEXT, KEY = "0" * 16, "e72c46c0f5945049", "f" * 20
# From `times` of fpga/tests/fleet_models.py.
LOGARITHM, POINT = "20121234", "2670798384,2879667643"
# A small object would stay in the index, and be read from memory.
OBJECT_BYTES = 70_000


@pytest.fixture(scope="module")
def model():
    for tool in ("verilator", "nats-server", "archistar", "archistar-fleet"):
        require(tool)
    return Path(subprocess.check_output([sys.executable, BUILDER], text=True).strip())


def new_key(folder):
    command = ["archistar", "sign", "--new-key", "--key", folder / "key"]
    subprocess.run(command, check=True, capture_output=True)
    return folder / "key"


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    return new_key(tmp_path_factory.mktemp("key"))


@pytest.fixture
def fleet(model, key):
    with running_fleet(model, key) as started:
        yield started


def search(fleet, jobs, job_keys=1000, *, short_by=0, design=PRESENT):
    """The arguments of a search whose last key is the right one, unless it stops short."""
    first = f"{2**80 - jobs * job_keys - short_by:020x}"
    texts = ["--plaintext", PLAINTEXT, "--ciphertext", CIPHERTEXT, "--first", first]
    sizes = ["--keys", jobs * job_keys, "--job-keys", job_keys]
    return ["present", fleet.bitstream(design), *texts, *sizes]


def join(fleet, run=1, lease_ms=60_000):
    configuration = describe(fleet.bitstream(PRESENT))
    order = {"run": run, "configuration": configuration, "kind": "PRS1", "lease_ms": lease_ms}
    return {"join": order}


def report_of(head):
    assert head.process.wait(120) == 0, head.log()
    return json.loads(head.output())


def jobs(report):
    return [part["jobs"] for part in report["boards"].values()]


def test_three_boards_search_a_range_although_one_is_killed(fleet):
    # One job keeps the third board busy for good, so it is sure to hold one when it dies.
    *survivors, victim = [fleet.add_board(fault, 200_000) for fault in ("sound", "sound", "stall")]
    fleet.send(PRESENT)
    head = fleet.start(*search(fleet, 40, 4000, short_by=1))
    eventually(lambda: victim.designs()[-1] == PRESENT)
    eventually(lambda: "took a job" in victim.agent.log())
    victim.agent.kill()
    report = report_of(head)
    assert report["answer"] is None
    assert report["redone_jobs"] >= 1
    assert sum(jobs(report)) == 40
    assert min(jobs(report)[:2]) > 0 == jobs(report)[2]
    assert all(board.is_sharing() for board in survivors)

    assert not victim.is_sharing()
    victim.start()
    assert victim.is_sharing()
    assert fleet.run(*search(fleet, 3), boards=["a", "b"])["answer"] == KEY


def test_only_a_fresh_order_of_the_head_is_obeyed(fleet, key, tmp_path):
    board = fleet.add_board()
    fleet.send(PRESENT)
    text, ticket = board.order(join(fleet)), board.status()["ticket"]
    future = ticket | {"issued_ms": ticket["issued_ms"] + 10**6}
    for request, reason in [
        (encode({"order": {"text": text}}), "not signed"),
        (signed(text, key).replace("60000", "60001"), "altered"),
        (signed(text, new_key(tmp_path)), "another key"),
        (signed(text, key, b"archistar image 1"), "altered"),
        (signed(board.order(join(fleet), board="b"), key), "for the board b"),
        (signed(board.order(join(fleet), ticket=future), key), "expired"),
        (signed(encode({}, version=2), key), "newer version 2"),
        (encode("status", version=2), "newer version 2"),
        (encode("status") + " " * 300_000, "at most 262144 bytes"),
        ("status", "expected value"),
    ]:
        assert reason in board.ask(request)["refused"]
    assert PRESENT not in board.designs()

    assert board.ask(order := signed(text, key))["status"]["running"] == f"{PRESENT}.bit"
    assert "busy with a run" in board.obey(join(fleet, run=2))["refused"]
    assert board.obey({"leave": {"run": 2}})["status"]["running"]
    assert not board.obey({"leave": {"run": 1}})["status"]["running"]
    assert "spent" in board.ask(order)["refused"]
    unused = signed(board.order(join(fleet)), key)
    board.agent.kill()
    board.start()
    assert "spent" in board.ask(order)["refused"]
    assert "spent" in board.ask(unused)["refused"]
    assert board.designs().count(PRESENT) == 1


def test_slots_take_only_what_was_signed_and_outlast_a_restart(fleet):
    board, path = fleet.add_board(), fleet.folder / "small.bit"
    content = fleet.bitstream(PRESENT).read_bytes()[:207]
    path.write_bytes(content)
    wanted = describe(path)

    def store(slot, served, **changes):
        fleet.wire.serve(f"archistar.fleet.bitstream.{wanted['sha512']}", served)
        return board.obey({"store": {"slot": slot, "configuration": wanted | changes}})

    for slot in range(16):
        assert "status" in store(slot, content, name=str(slot))
    kept = board.status()["slots"]
    assert [slot["holds"]["name"] for slot in kept] == list(map(str, range(16)))
    assert "from 0 to 15" in store(16, content)["refused"]
    assert "not the one that was signed" in store(0, content[:-1] + b"!")["refused"]
    assert "does not have the 207 bytes" in store(0, content + b"!")["refused"]
    assert "does not have the 207 bytes" in store(0, b"")["refused"]
    assert "at most 8388608 bytes" in store(0, content, bytes=2**23 + 1)["refused"]

    board.agent.kill()
    (board.folder / "slots/.tmpdraft").touch()
    board.start()
    assert fleet.run("status")["boards"]["a"] == {"running": None, "slots": kept}
    assert len(list((board.folder / "slots").iterdir())) == 16


def test_a_gateway_serves_across_switches_and_goes_back_to_its_core(own, fleet):
    board = fleet.add_board()
    fleet.send(PRESENT)
    gateway, stop, served = own.add_gateway(fpga=board.fpga), Event(), []

    def serve(name):
        s3 = client(gateway.url, ALICE)
        while not stop.is_set():
            data = noise(OBJECT_BYTES, len(served))
            s3.put_object(Bucket="bulk", Key=name, Body=data)
            assert read(s3, "bulk", name) == data
            served.append(name)

    def stripes_on_the_core():
        """During the next requests. Those of the known-answer test are smaller."""
        count, before = len(served), len(board.model.output())
        eventually(lambda: len(served) >= count + 4 or any(c.done() for c in clients), 60)
        sizes = re.findall(r"request \d (\d+)", board.model.output()[before:])
        return sum(int(size) > 1024 for size in sizes)

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(serve, name) for name in "xy"]
        try:
            assert stripes_on_the_core()
            assert fleet.run(*search(fleet, 3))["answer"] == KEY
            assert stripes_on_the_core()
            assert "status" in board.obey(join(fleet))
            assert not stripes_on_the_core()
            board.agent.kill()
            assert not stripes_on_the_core()
            board.start()
            assert stripes_on_the_core()
        finally:
            stop.set()
            for finished in clients:
                finished.result()

    # It must notice a whole loan that passes while it is idle.
    fleet.run(*search(fleet, 1))
    before = board.model.output()
    assert len(read(client(gateway.url, ALICE), "bulk", "x")) == OBJECT_BYTES
    assert board.model.output() != before
    assert board.is_sharing()
    assert "in software: it is lent to the fleet" in gateway.log()
    assert "the FPGA failed" not in gateway.log()


@pytest.mark.slow
def test_a_gateway_that_starts_during_a_loan_gets_the_core_afterwards(own, fleet):
    board = fleet.add_board()
    fleet.send(PRESENT)
    board.obey(join(fleet))
    gateway = own.add_gateway(fpga=board.fpga)
    s3 = client(gateway.url, ALICE)
    s3.put_object(Bucket="bulk", Key="scan", Body=noise(OBJECT_BYTES))
    assert not board.model.output()
    board.agent.process.terminate()
    assert board.agent.process.wait(60) == 0
    assert read(s3, "bulk", "scan") == noise(OBJECT_BYTES)
    assert "sharing up to 4 of 8" in gateway.log()
    assert board.is_sharing()


@pytest.mark.slow
def test_the_model_notices_a_gateway_that_cannot_see_the_lease(own, fleet):
    board = fleet.add_board()
    fleet.send(PRESENT)
    gateway = own.add_gateway(fpga=board.fpga)
    board.obey(join(fleet))
    (board.folder / "socket.lease").unlink()
    client(gateway.url, ALICE).put_object(Bucket="bulk", Key="scan", Body=noise(OBJECT_BYTES))
    assert board.model.process.wait(60) == 1
    assert "a driver touched a design of the fleet" in board.model.log()


@pytest.mark.slow
def test_a_board_does_not_switch_under_a_program_that_keeps_the_fpga(fleet):
    board = fleet.add_board()
    fleet.send(PRESENT)
    before = board.designs()
    with (board.folder / "socket.lease").open() as lease:
        fcntl.flock(lease, fcntl.LOCK_SH)
        assert "another program keeps the FPGA" in fleet.failure(*search(fleet, 1))
    assert board.designs() == before
    assert board.is_sharing()


@pytest.mark.slow
def test_an_authority_makes_tls_a_must(own, fleet):
    certificate, private, port = str(fleet.folder / "ca"), str(fleet.folder / "key"), free_port()
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=nats"
    request += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    output("openssl", *request.split(), "-keyout", private, "-out", certificate)
    tls = ["--tls", "--tlscert", certificate, "--tlskey", private]
    own.run("nats", port, ["nats-server", "--addr", "127.0.0.1", "--port", str(port), *tls])
    for nats, reason in [
        ({"url": f"127.0.0.1:{port}", "ca": certificate}, "board a: it is not connected"),
        ({"url": f"127.0.0.1:{port}"}, "cannot join"),
        (fleet.nats | {"ca": certificate}, "cannot join"),
    ]:
        assert reason in fleet.failure("status", boards=["a"], nats=nats)


@pytest.mark.slow
def test_rho_finds_the_logarithm_although_a_board_computes_wrongly(fleet):
    boards = [fleet.add_board(fault) for fault in ("sound", "sound", "corrupt")]
    fleet.send(RHO, 15)
    rho = ["rho", fleet.bitstream(RHO), "--point", POINT]
    assert "no board is left; c: it " in fleet.failure(*rho, boards=["c"])
    report = fleet.run(*rho)
    assert report["answer"] == LOGARITHM
    assert jobs(report)[2] == 0
    assert all(board.is_sharing() for board in boards)


@pytest.mark.slow
@pytest.mark.parametrize(("fault", "trouble"), [("corrupt", "it "), ("stall", "time limit")])
def test_a_faulty_board_is_dismissed_and_its_job_redone(fleet, fault, trouble):
    boards = [fleet.add_board("sound", 100_000), fleet.add_board(fault)]
    fleet.send(PRESENT)
    report = fleet.run(*search(fleet, 30, 2000, short_by=1), "--job-seconds", 2)
    assert jobs(report) == [30, 0]
    assert report["redone_jobs"] >= 1
    assert trouble in report["boards"]["b"]["trouble"]
    assert all(board.is_sharing() for board in boards)


@pytest.mark.slow
def test_a_run_outlasts_its_only_board_and_the_nats_server(fleet):
    board = fleet.add_board(clock_hz=100_000)
    fleet.send(PRESENT)
    head = fleet.start(*search(fleet, 20, 5000))
    eventually(lambda: "took a job" in board.agent.log())
    board.agent.kill()
    board.start()
    eventually(lambda: "took a job" in board.agent.log(), 30)
    fleet.server.kill()
    fleet.server.start()
    assert report_of(head)["answer"] == KEY
    eventually(board.is_sharing, 30)


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["interrupt", "head", "nats"])
def test_a_board_falls_back_without_its_head(fleet, loss):
    board = fleet.add_board("stall")
    fleet.send(PRESENT)
    head = fleet.start(*search(fleet, 1))
    eventually(lambda: "took a job" in board.agent.log())
    if loss == "interrupt":
        head.process.send_signal(signal.SIGINT)
        assert head.process.wait(60) == 1
        assert board.is_sharing()
    else:
        (head if loss == "head" else fleet.server).kill()
        eventually(board.is_sharing, 30)
        assert "the head has fallen silent" in board.agent.log()
        assert ("lost the NATS server" in board.agent.log()) == (loss == "nats")


@pytest.mark.slow
def test_a_switch_that_fails_ends_with_the_sharing_core(fleet):
    board, broken = fleet.add_board(), fleet.folder / "broken.bit"
    assert "send it first" in fleet.failure(*search(fleet, 1))

    broken.write_bytes(fleet.bitstream(PRESENT).read_bytes().replace(b"search", b"seerch"))
    for path, reason in [
        (broken, "did not take the bitstream"),
        (fleet.bitstream(RHO), "of the kind RHO1, not PRS1"),
        (fleet.bitstream(SHARING), "no fleet design"),
    ]:
        fleet.run("send", path, "--slot", 1)
        assert reason in fleet.failure("present", path, *search(fleet, 1)[2:])
        assert board.is_sharing()

    fleet.send(PRESENT, 2)
    slot, loads = board.folder / "slots/02.slot", len(board.designs())
    slot.write_bytes(slot.read_bytes()[:-1] + b"!")
    assert "slot 2 is damaged" in fleet.failure(*search(fleet, 1))
    assert len(board.designs()) == loads
    assert "2  unreadable: the bitstream is not" in fleet.head("status").stdout
    fleet.send(PRESENT, 2)
    assert f"found {KEY} in" in fleet.head(*search(fleet, 1)).stdout


@pytest.mark.slow
def test_a_second_program_on_a_board_is_refused(fleet):
    board = fleet.add_board()
    with pytest.raises(RuntimeError, match="another process is using these slots"):
        output(*board.command)
    config, designs = board.folder / "board.toml", board.designs()
    config.write_text(config.read_text().replace('"slots"', '"other-slots"'))
    with pytest.raises(RuntimeError, match="another fleet program has this FPGA"):
        output(*board.command)
    assert board.designs() == designs


@pytest.mark.slow
def test_a_board_with_no_way_back_does_not_start(fleet):
    board = fleet.add_board()
    board.agent.kill()
    config = board.folder / "board.toml"
    config.write_text(config.read_text().replace(SHARING, RHO))
    with pytest.raises(RuntimeError, match="its design is not the sharing core"):
        output(*board.command)
    assert "lent" in (board.folder / "socket.lease").read_text()


def test_the_head_prints_only_its_result(fleet):
    done = fleet.head("status", boards=[fleet.add_board().name])
    assert (done.stdout, done.stderr) == ("a runs the sharing core\n", "")


def test_mistakes_at_the_head_are_named(fleet, key):
    large, bitstream = fleet.folder / "large.bit", fleet.bitstream(PRESENT)
    large.write_bytes(bitstream.read_bytes().ljust(2**23 + 7, b"\0"))
    for arguments, changes, reason in [
        (["send", large, "--slot", 0], {}, "at most 8388608 bytes"),
        (["send", key, "--slot", 0], {}, "no `.bit` file"),
        (["send", bitstream, "--slot", 16], {}, "16 is not in"),
        (["send", bitstream, "--slot", 0], {}, "board a: it is not connected"),
        (["status"], {"key": f"{key}.pub"}, "no ML-DSA-65 private key"),
        (["status"], {"boards": ["a.*"]}, "no name for a board"),
        (["status"], {"boards": []}, "from 1 to 64 boards"),
        (["status"], {"version": 2}, "newer version 2"),
        (["status"], {"nats": {"url": fleet.nats["url"]}}, "cannot join the NATS server"),
        (search(fleet, 1), {}, "no board is left; a: it is not connected"),
        (search(fleet, 1, short_by=-1), {}, "past the last key"),
        (["rho", bitstream, "--point", "1,2"], {}, "it is not on"),
    ]:
        assert reason in fleet.failure(*arguments, **{"boards": ["a"]} | changes)


@pytest.mark.slow
def test_figures_of_switching_and_of_dividing_work(fleet):
    for _ in range(3):
        fleet.add_board(clock_hz=100_000)
    fleet.send(PRESENT)
    for names in (["a"], ["a", "b"], ["a", "b", "c"]):
        empty = [fleet.run(*search(fleet, 1, 1), boards=names) for _ in range(9)]
        overhead = statistics.median(report["seconds"] for report in empty)
        report = fleet.run(*search(fleet, 60, 10_000, short_by=1), boards=names)
        assert sum(jobs(report)) == 60
        assert min(jobs(report)) > 0
        print(f"{names}: one key {overhead} s; 60 jobs {report['seconds']} s, {jobs(report)}")
