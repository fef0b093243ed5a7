"""Reverse reconciliation by three party processes."""

import http.client
import json
import secrets
import shutil
import socket
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import numpy as np
import pytest

import archistar.postproc as pp
from archistar.mpc import OffloadError, Parties, local_parties, reverse_reconcile


@pytest.fixture(scope="module")
def parties():
    with local_parties() as running:
        yield running


def noisy(bits, qber, seed=0):
    rng = np.random.default_rng(seed)
    alice = rng.integers(0, 2, bits, np.uint8)
    return alice, alice ^ (rng.random(bits) < qber)


def jobs_of(bits, qber, seed=0):
    jobs = []

    def record(job):
        jobs.append(job)
        return job.decode()

    pp.reconcile(*noisy(bits, qber, seed), qber, decoder=pp.BitFlipping(record))
    return jobs


def post(url, body, headers=()):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
    connection.request("POST", "/v1/decode-shares", body, dict(headers))
    response = connection.getresponse()
    return response.status, response.read().decode()


def post_all(urls, requests):
    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(post, urls, map(json.dumps, requests)))


def request_for(job):
    zeros = "00" * (len(job.syndrome) // 8)
    return {"id": secrets.token_hex(16), "code": job.code, "bits": job.bits, "share": zeros}


def test_every_attempt_agrees_with_the_plain_decoder(parties):
    cases = [(700, 0.01), (1_001, 0.002), (4_099, 0.04), (10_000, 0.02), (30_011, 0.05)]
    solved = []
    for job in (job for bits, qber in cases for job in jobs_of(bits, qber)):
        plain, shared = job.decode(), parties.decode(job)
        assert shared is None if plain is None else np.array_equal(shared, plain)
        solved.append(plain is not None)
    assert solved.count(True) >= 4 and False in solved


@pytest.mark.parametrize("bits", [0, 100, 10_000, 600_001])
def test_alice_gets_bobs_bits_at_the_leak_of_local_bit_flipping(parties, bits):
    alice, bob = noisy(bits, 0.02)
    shared = reverse_reconcile(alice, bob, 0.02, decoder=parties)
    local = reverse_reconcile(alice, bob, 0.02, decoder="bit-flip")
    assert np.array_equal(shared.key, bob) and np.array_equal(local.key, bob)
    assert (shared.leaked_bits, shared.rounds) == (local.leaked_bits, local.rounds)
    assert (shared.level, local.level) == ("computational", "its")


def test_alices_requests_count_as_leaked():
    alice, bob = noisy(50_000, 0.03)
    reverse, direct = reverse_reconcile(alice, bob, 0.03), pp.reconcile(bob, alice, 0.03)
    assert reverse.leaked_bits == direct.leaked_bits + 32 * direct.rounds


def test_clients_are_served_at_once_whatever_their_order(parties):
    jobs = [jobs_of(5_000, 0.02, seed)[-1] for seed in range(6)]
    clients = [Parties(list(np.roll(parties.urls, turn))) for turn in range(6)]
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(Parties.decode, clients, jobs))
    assert all(np.array_equal(a, job.decode()) for a, job in zip(answers, jobs, strict=True))


def test_each_share_is_noise_even_when_there_are_no_errors(parties, monkeypatch):
    seen, request = [], Parties._request

    def tap(self, url, path, body):
        answer = request(self, url, path, body)
        seen.extend(bytes.fromhex(json.loads(text)["share"]) for text in (body, answer))
        return answer

    job = jobs_of(100_000, 0.02)[0]
    job.syndrome[:] = 0
    monkeypatch.setattr(Parties, "_request", tap)
    assert not parties.decode(job).any()
    assert len(set(seen)) == 6
    for share in seen:
        assert abs(np.unpackbits(np.frombuffer(share, np.uint8)).mean() - 0.5) < 0.02


@pytest.mark.parametrize(
    "spoil", [lambda share: None, lambda share: share[::-1], lambda share: share[:-8] + "f" * 8]
)
def test_a_wrong_share_is_an_error_and_not_a_reason_to_disclose_more(parties, monkeypatch, spoil):
    request = Parties._request

    def lie(self, url, path, body):
        share = json.loads(request(self, url, path, body))["share"]
        return json.dumps({"share": spoil(share) if url == parties.urls[1] else share})

    job = jobs_of(2_000, 0.02)[-1]
    monkeypatch.setattr(Parties, "_request", lie)
    with pytest.raises(OffloadError, match="gave a wrong share"):
        parties.decode(job)


def test_bad_requests_are_refused_and_do_no_harm(parties):
    job = jobs_of(10_000, 0.02)[-1]
    good, shape = request_for(job), job.code["shape"]
    for change, cause in [
        ({"id": "00"}, "16 bytes"),
        ({"bits": 1 << 20}, "longer than the code"),
        ({"share": "00" * 8}, "no rate"),
        ({"share": good["share"] + "00"}, "multiple of 64"),
        ({"code": {"shape": shape, "hash": [0] * 16}}, "unknown here"),
        ({"code": job.code | {"shape": shape | {"family": "BeliefPropagation"}}}, "bit flipping"),
        ({"code": None}, "malformed"),
    ]:
        status, text = post(parties.urls[0], json.dumps(good | change))
        assert status == 400 and cause in text
    with pytest.raises(OSError, match="newer version 2"):
        parties._request(parties.urls[0], "/v2/party", None)
    assert post(parties.urls[1], "[" * 100_000)[0] == 400
    assert post(parties.urls[1], " " * 140_000)[0] == 413
    assert post(parties.urls[1], None, {"Content-Length": 10**12})[0] == 413
    answers = post_all(parties.urls, [good, good, good | {"bits": job.bits - 1}])
    assert [status for status, _ in answers] == [409] * 3
    assert np.array_equal(parties.decode(job), job.decode())


def test_too_few_parties_and_clear_channels_are_refused(parties):
    with pytest.raises(ValueError, match="three parties"):
        Parties(parties.urls[:1])
    with pytest.raises(ValueError, match="each of 0, 1 and 2 once"):
        Parties([*parties.urls[:2], parties.urls[0]])
    with pytest.raises(ValueError, match="in the clear"):
        Parties([*parties.urls[:2], "http://party.invalid"])
    assert Parties(parties.urls, physically_secure=True).level == "computational"


def free_addresses(count):
    with ExitStack() as stack:
        taken = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{listener.getsockname()[1]}" for listener in taken]


@contextmanager
def commands(operators, *options):
    """Yields the processes of `archistar party` and their URLs."""
    addresses = free_addresses(6)
    with ExitStack() as stack:
        processes = []
        for index, operator in enumerate(operators):
            command = [shutil.which("archistar"), "party", str(index), "--operator", operator]
            command += ["--listen", addresses[index], "--peers", *addresses[3:], "--json", *options]
            process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
            )
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        yield processes, [json.loads(process.stdout.readline())["url"] for process in processes]


def test_one_operator_of_two_parties_is_refused(parties, monkeypatch):
    request = Parties._request
    monkeypatch.setattr(
        Parties, "_request", lambda *call: request(*call).replace(b"local 2", b" Local  0")
    )
    with pytest.raises(ValueError, match="runs two parties"):
        Parties(parties.urls)


@pytest.mark.parametrize(
    ("source", "cause"), [(__file__, b"same bytes each time"), ("/dev/zero", b"over and over")]
)
def test_a_party_takes_no_randomness_from_a_plain_file_or_a_stuck_device(source, cause):
    listen, *peers = free_addresses(4)
    command = ["archistar", "party", "0", "--operator=a", f"--listen={listen}", "--peers", *peers]
    done = subprocess.run([*command, f"--randomness={source}"], capture_output=True, timeout=60)
    assert done.returncode == 1 and cause in done.stderr


@pytest.mark.slow
def test_parties_refuse_one_that_speaks_only_a_newer_version():
    addresses = free_addresses(6)
    with ExitStack() as stack:
        processes = []
        for index, version in enumerate([1, 1, 2]):
            program = f"from archistar.mpc import _wire; _wire.VERSION = {version}\n"
            program += "from archistar.cli import main; main()"
            command = [sys.executable, "-c", program, "party", str(index), f"--operator={index}"]
            command += ["--listen", addresses[index], "--peers", *addresses[3:]]
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        outputs = [process.communicate(timeout=120) for process in processes[:2]]
    assert not any(ready for ready, _ in outputs)
    # The other may first notice that this one has gone.
    assert any(b"has the newer version 2" in complaint for _, complaint in outputs)


@pytest.mark.slow
def test_tls_levels_and_the_loss_of_a_party(tmp_path):
    for name in ("party", "client"):
        request = "openssl req -x509 -newkey ed25519 -noenc -addext subjectAltName=IP:127.0.0.1"
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([*request.split(), *files], cwd=tmp_path, check=True, capture_output=True)
    options = [f"--{flag}={tmp_path}/party.pem" for flag in ("certificate", "party-ca")]
    options += [f"--key={tmp_path}/party.key", f"--client-ca={tmp_path}/client.pem"]
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.load_verify_locations(tmp_path / "party.pem")
    alice, bob = noisy(10_000, 0.01)

    with commands("abc", "--physically-secure", *options) as (processes, urls):
        with pytest.raises(OffloadError):
            Parties(urls, tls=tls)
        tls.load_cert_chain(tmp_path / "client.pem", tmp_path / "client.key")
        assert Parties(urls, tls=tls).level == "computational"
        declared = Parties(urls, tls=tls, physically_secure=True)
        outcome = reverse_reconcile(alice, bob, 0.01, decoder=declared)
        assert np.array_equal(outcome.key, bob) and outcome.level == "its"

        processes[2].kill()
        for process in processes[:2]:
            complaint = process.communicate(timeout=60)[1]
            assert process.returncode == 1 and complaint.count("\n") == 1, complaint
            assert "has gone" in complaint
        with pytest.raises(OffloadError, match=urls[2]):
            reverse_reconcile(alice, bob, 0.01, decoder=declared)
