"""Requests past a limit, to servers under a memory cap. Bodies are never sent, or never end."""

import re
import resource
import socket
from contextlib import chdir
from http.client import HTTPResponse
from pathlib import Path
from select import select

import pytest
from botocore.credentials import Credentials
from proxy_checks import CREDENTIALS, MIB, code, refused, send, signed
from proxy_cluster import ALICE, STORE_KEY, STORE_SECRET, client, cluster, free_port, output

ABSURD = {"Content-Length": 10**12}
PAST_XML = {"Content-Length": 4 * MIB + 1}
AWS_CHUNKED = ABSURD | {
    "Content-Encoding": "aws-chunked",
    "X-Amz-Decoded-Content-Length": 1000,
    "X-Amz-Content-SHA256": "STREAMING-UNSIGNED-PAYLOAD-TRAILER",
    "X-Amz-Trailer": "x-amz-checksum-crc32",
}
HTTP_CHUNKED = {"Transfer-Encoding": "chunked"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
XML_REFUSAL = "400 .*MaxMessageLengthExceeded.*4 MiB"


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """The ports of a gateway, its console and a store."""
    with cluster(tmp_path_factory.mktemp("capped"), gateways=0) as started:
        console = free_port()
        gateway = started.add_gateway(console={"listen": f"127.0.0.1:{console}"})
        for server in [gateway, *started.stores]:
            # Threads' stacks count as data, so the cap goes on top of what the start has taken.
            status = Path(f"/proc/{server.process.pid}/status").read_text()
            cap = (int(re.search(r"VmData:\s*(\d+)", status)[1]) << 10) + 128 * MIB
            resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (cap, cap))
        yield {"gateway": gateway.port, "console": console, "store": started.stores[0].port}
        assert all(server.process.poll() is None for server in [gateway, *started.stores])


@pytest.fixture(scope="module")
def capped_s3(capped):
    return client(f"http://127.0.0.1:{capped['gateway']}", ALICE)


def ask(port, start, endless):
    """The status and the body of the answer. An `endless` request goes on until that comes."""
    with socket.create_connection(("127.0.0.1", port), timeout=60) as link:
        link.sendall(start)
        while endless and not select([link], [link], [], 60)[0]:
            link.send(b"x" * 65_536)
        with HTTPResponse(link) as reply:
            reply.begin()
            return f"{reply.status} {reply.read().decode()}"


@pytest.mark.parametrize(
    ("server", "request_line", "headers", "endless_body", "answer"),
    [
        ("gateway", "PUT /bulk/k", ABSURD, None, "400 .*EntityTooLarge.*5 GiB"),
        ("gateway", "PUT /its/k", ABSURD, None, "400 .*EntityTooLarge.*5 GiB"),
        ("gateway", "POST /bulk?delete", PAST_XML, None, XML_REFUSAL),
        ("gateway", "POST /bulk/k?uploadId=0", ABSURD, None, XML_REFUSAL),
        ("gateway", "PUT /bulk/k?tagging", ABSURD, None, XML_REFUSAL),
        ("gateway", "PUT /new-bucket", ABSURD, b"", XML_REFUSAL),
        ("gateway", "PUT /bulk/k", HTTP_CHUNKED, b"e8d4a51000\r\n", "411 .*131072 bytes"),
        ("gateway", "PUT /bulk/k", AWS_CHUNKED, b"ffffffff\r\n", "400 .*16 MiB"),
        ("gateway", "PUT /bulk/k", AWS_CHUNKED, b"", "400 .*IncompleteBody"),
        ("gateway", "PUT /bulk/k", AWS_CHUNKED, b"0\r\n", "400 .*IncompleteBody"),
        ("store", "POST /archistar?delete", ABSURD, None, "501 .*has no DeleteObjects"),
        ("store", "PUT /archistar/k", AWS_CHUNKED, b"ffffffff\r\n", "501 .*aws-chunked"),
        ("console", "POST /login", ABSURD | FORM, None, "413 "),
        ("console", "POST /login", HTTP_CHUNKED | FORM, b"e8d4a51000\r\n", "413 "),
    ],
)
def test_a_body_past_its_limit(
    capped, capped_s3, server, request_line, headers, endless_body, answer
):
    (method, path), host = request_line.split(), f"127.0.0.1:{capped[server]}"
    headers = {name: str(value) for name, value in headers.items()} | {"Host": host}
    payload = headers.get("X-Amz-Content-SHA256", "UNSIGNED-PAYLOAD")
    login = Credentials(STORE_KEY, STORE_SECRET) if server == "store" else CREDENTIALS
    fields = signed(method, f"http://{host}{path}", headers, payload, login).headers.items()
    head = "\r\n".join([f"{request_line} HTTP/1.1", *map(": ".join, fields), "", ""])
    got = ask(capped[server], head.encode() + (endless_body or b""), endless_body is not None)
    assert re.match(answer, got), got
    assert capped_s3.list_objects_v2(Bucket="bulk", Prefix="k")["KeyCount"] == 0


@pytest.mark.parametrize("server", ["gateway", "console", "store"])
@pytest.mark.parametrize("start", [b"GET /", b"GET / HTTP/1.1\r\nName: "])
def test_a_head_without_end(capped, server, start):
    assert ask(capped[server], start, endless=True) == "431 "


def test_attributes_are_taken_up_to_their_limit(capped_s3, name):
    s3, at = capped_s3, {"Bucket": name, "Key": "k" * 1024}
    s3.create_bucket(Bucket=name, ObjectLockEnabledForBucket=True)
    s3.put_object(**at, Metadata={"m": "v" * 2047})
    with refused(400, "MetadataTooLarge"):
        s3.put_object(**at, ContentDisposition="x" * 8193)

    tags = [{"Key": str(number), "Value": ""} for number in range(51)]
    s3.put_bucket_tagging(Bucket=name, Tagging={"TagSet": tags[:50]})
    with refused(400, "InvalidTag"):
        s3.put_bucket_tagging(Bucket=name, Tagging={"TagSet": tags})

    def retain(days):
        rule = {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": days}}
        lock = {"ObjectLockEnabled": "Enabled", "Rule": rule}
        s3.put_object_lock_configuration(Bucket=name, ObjectLockConfiguration=lock)

    retain(73_000)
    with refused(400, "InvalidRetentionPeriod"):
        retain(73_001)

    week = 7 * 24 * 3600
    urls = [s3.generate_presigned_url("get_object", at, seconds) for seconds in (week, week + 1)]
    assert [code(send("GET", url)) for url in urls] == [(200, ""), (403, "AccessDenied")]


def test_the_admin_socket_refuses_a_message_without_end(own):
    gateway = own.add_gateway()
    with socket.socket(socket.AF_UNIX) as link, chdir(gateway.folder / "state"):
        link.connect("admin.sock")
        with pytest.raises(ConnectionError):
            link.sendall(bytes(20 * MIB))
        assert b"at most 16 MiB" in link.recv(1000)
    assert "bulk" in output("archistar-proxy", "buckets", "--config", gateway.command[-1])
