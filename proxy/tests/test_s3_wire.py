"""Signatures, digests and body encodings, down to the bytes."""

import base64
import hashlib
import socket
from contextlib import ExitStack
from dataclasses import replace
from email.utils import formatdate
from select import select
from urllib.parse import urlsplit

import pytest
from botocore.auth import HmacV1Auth, S3SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from proxy_checks import (
    CREDENTIALS,
    DIGESTS,
    MIB,
    Signer,
    code,
    eventually,
    noise,
    read,
    refused,
    send,
    send_signed,
    signed,
)
from proxy_cluster import ALICE, client

DATA = noise(300_000)


def b64(digest):
    return base64.b64encode(digest).decode()


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def send_chunked(url, chunks, payload, trailer=None):
    """PUTs an aws-chunked body. `chunks` pairs what is sent with what is signed."""
    headers = {"x-amz-decoded-content-length": str(sum(len(sent) for sent, _ in chunks))}
    headers |= {"x-amz-trailer": trailer.split(":")[0]} if trailer else {}
    request = signed("PUT", url, headers | {"Content-Encoding": "aws-chunked"}, payload)
    signer, signature = Signer(payload), request.headers["Authorization"][-64:]
    scope = [request.context["timestamp"], signer.credential_scope(request)]
    is_signed, body = "HMAC" in payload, b""
    for sent, as_signed in [*chunks, (b"", b"")]:
        text = ["AWS4-HMAC-SHA256-PAYLOAD", *scope, signature, sha256(b""), sha256(as_signed)]
        signature = signer.signature("\n".join(text), request)
        extension = f";chunk-signature={signature}" if is_signed else ""
        body += f"{len(sent):x}{extension}\r\n".encode() + (sent and sent + b"\r\n")
    if trailer and ":" in trailer:
        body += f"{trailer}\r\n".encode()
        if is_signed:
            text = ["AWS4-HMAC-SHA256-TRAILER", *scope, signature, sha256(f"{trailer}\n".encode())]
            signature = signer.signature("\n".join(text), request)
            body += f"x-amz-trailer-signature:{signature}\r\n".encode()
    return send("PUT", url, request.headers, body + b"\r\n")


def start_put(url, path):
    """Announces a body of 1 MiB, and returns the connection."""
    address = urlsplit(url)
    headers = {"Host": address.netloc, "Content-Length": str(MIB), "Expect": "100-continue"}
    head = "".join(f"{k}: {v}\r\n" for k, v in signed("PUT", url + path, headers).headers.items())
    link = socket.create_connection((address.hostname, address.port), timeout=30)
    link.sendall(f"PUT {path} HTTP/1.1\r\n{head}\r\n".encode())
    return link


@pytest.mark.parametrize("algorithm", DIGESTS)
def test_checksums_as_headers(s3, bucket, algorithm):
    at, field = {"Bucket": bucket, "Key": "k"}, f"Checksum{algorithm}"
    right, wrong = (b64(DIGESTS[algorithm](data)) for data in (DATA, b"other"))
    assert s3.put_object(**at, Body=DATA, **{field: right})[field] == right
    with refused(400, "BadDigest"):
        s3.put_object(**at, Body=DATA[1:], **{field: wrong})
    assert field not in s3.head_object(**at)
    assert s3.head_object(**at, ChecksumMode="ENABLED")[field] == right
    assert field not in s3.get_object(**at, ChecksumMode="ENABLED", Range="bytes=0-1")
    assert s3.copy_object(**at | {"Key": "copy"}, CopySource=at)["CopyObjectResult"][field] == right


@pytest.mark.parametrize("algorithm", DIGESTS)
@pytest.mark.parametrize("payload", ["UNSIGNED-PAYLOAD", "AWS4-HMAC-SHA256-PAYLOAD"])
def test_checksums_as_trailers(s3, url, bucket, algorithm, payload):
    target, payload = f"{url}/{bucket}/k", f"STREAMING-{payload}-TRAILER"
    name = f"x-amz-checksum-{algorithm.lower()}"
    trailer = f"{name}:{b64(DIGESTS[algorithm](DATA))}"
    chunks = [(piece, piece) for piece in (DATA[:65536], DATA[65536:])]
    assert send_chunked(target, chunks, payload, trailer).status == 200
    assert code(send_chunked(target, chunks[::-1], payload, trailer)) == (400, "BadDigest")
    assert send_chunked(target, chunks[::-1], payload, name).status == 400
    reply = s3.get_object(Bucket=bucket, Key="k")
    assert (reply["Body"].read(), reply.get("ContentEncoding")) == (DATA, None)


def test_signed_chunks(s3, url, bucket):
    target, payload = f"{url}/{bucket}/k", "STREAMING-AWS4-HMAC-SHA256-PAYLOAD"
    assert send_chunked(target, [(DATA, DATA)] * 2, payload).status == 200
    changed = send_chunked(target, [(DATA, DATA), (b"changed", b"as sent")], payload)
    assert code(changed) == (403, "SignatureDoesNotMatch")
    assert read(s3, bucket, "k") == DATA * 2
    huge = send_chunked(target, [(bytes(20 * MIB),) * 2], payload)
    assert (huge.status, b"at most 16 MiB" in huge.data) == (400, True)


def test_a_wrong_digest_or_a_short_body_stores_nothing(s3, url, bucket):
    target, md5 = f"{url}/{bucket}/k", b64(hashlib.md5(b"other").digest())
    assert code(send_signed("PUT", target, {"Content-MD5": md5}, DATA)) == (400, "BadDigest")
    for bad in ["", "short"]:
        assert code(send_signed("PUT", target, {"Content-MD5": bad})) == (400, "InvalidDigest")
    xml = b"<Delete><Object><Key>k</Key></Object></Delete>"
    for claim, status in [(md5, 400), (b64(hashlib.md5(xml).digest()), 200)]:
        deleted = send_signed("POST", f"{url}/{bucket}?delete", {"Content-MD5": claim}, xml)
        assert deleted.status == status
    mismatch = send_signed("PUT", target, body=DATA, payload=sha256(b"other"))
    assert code(mismatch) == (400, "XAmzContentSHA256Mismatch")
    with start_put(url, f"/{bucket}/k") as link:
        assert b" 100 " in link.recv(100)
        link.sendall(DATA)
        link.shutdown(socket.SHUT_WR)
        assert b" 200 " not in link.recv(100)
    assert s3.list_objects_v2(Bucket=bucket)["KeyCount"] == 0


def test_only_a_short_body_may_come_without_a_length(s3, url, bucket):
    target = f"{url}/{bucket}/k"
    assert send_signed("PUT", target, body=iter([b"ab", b"c"])).status == 200
    assert code(send_signed("PUT", target, body=iter([DATA]))) == (411, "MissingContentLength")
    assert read(s3, bucket, "k") == b"abc"


def test_expect_continue_leaves_the_client_in_step(url, bucket):
    s3 = client(url, ALICE, read_timeout=20)
    for body in [b"", DATA, b"", b"", DATA]:
        with refused(404, "NoSuchBucket"):
            s3.put_object(Bucket="missing", Key="k", Body=body)
        for _ in range(2):
            reply = s3.put_object(Bucket=bucket, Key="k", Body=body)
            assert reply["ETag"] == f'"{hashlib.md5(body).hexdigest()}"'


@pytest.mark.parametrize("version", ["s3v4", "s3"])
@pytest.mark.parametrize("style", ["path", "virtual"])
def test_presigned_urls_in_both_styles(shared, bucket, version, style):
    endpoint = f"http://localhost:{shared.gateways[0].port}"
    signer = client(endpoint, ALICE, signature_version=version, s3={"addressing_style": style})

    def presign(operation, seconds=60):
        return signer.generate_presigned_url(operation, {"Bucket": bucket, "Key": "a b+ü"}, seconds)

    assert (f"//{bucket}." in presign("get_object")) == (style == "virtual")
    assert send("PUT", presign("put_object"), body=DATA).status == 200
    assert send("GET", presign("get_object")).data == DATA
    assert code(send("DELETE", presign("get_object"))) == (403, "SignatureDoesNotMatch")
    brief = presign("get_object", 1)
    eventually(lambda: send("GET", brief).status != 200)
    assert code(send("GET", brief)) == (403, "AccessDenied")
    as_copy = send("PUT", presign("put_object"), {"x-amz-copy-source": "its/anything"})
    assert as_copy.status == 403


def test_headers_may_travel_in_a_presigned_query(s3, url, bucket):
    request = AWSRequest("PUT", f"{url}/{bucket}/k?X-Amz-Meta-Study=a%20b&x-amz-tagging=t%3D1")
    S3SigV4QueryAuth(CREDENTIALS, "s3", "us-east-1").add_auth(request)
    assert send("PUT", request.url, {"x-amz-meta-study": "unsigned"}).status == 200
    reply = s3.get_object(Bucket=bucket, Key="k")
    assert (reply["Metadata"], reply["TagCount"]) == ({"study": "a b"}, 1)


def test_an_unknown_host_addresses_by_path(shared, s3, bucket):
    s3.put_object(Bucket=bucket, Key="k", Body=b"x")
    target = f"http://pacs.archive.example:{shared.gateways[0].port}/{bucket}/k"
    assert send_signed("GET", target).data == b"x"


def test_bad_credentials_are_refused(url, bucket):
    with refused(403, "SignatureDoesNotMatch"):
        client(url, replace(ALICE, secret_key="wrong")).list_buckets()
    with refused(403, "InvalidAccessKeyId"):
        client(url, replace(ALICE, access_key="NOBODY")).list_buckets()
    assert code(send("GET", f"{url}/{bucket}")) == (403, "AccessDenied")
    form = {"Content-Type": "multipart/form-data; boundary=x"}
    assert code(send("POST", f"{url}/{bucket}", form, b"--x--")) == (501, "NotImplemented")
    assert send("GET", f"{url}/_health").status == 200


def test_sigv2_headers_expire(url, bucket):
    signer = HmacV1Auth(CREDENTIALS)
    assert client(url, ALICE, signature_version="s3").put_object(Bucket=bucket, Key="k")["ETag"]
    signer._get_date = lambda: formatdate(0, usegmt=True)
    request = AWSRequest("GET", f"{url}/{bucket}/k")
    signer.add_auth(request)
    assert code(send("GET", request.url, request.headers)) == (403, "RequestTimeTooSkewed")


def test_tls(own, certificate):
    gateway = own.add_gateway(tls=certificate)
    s3 = client(f"https://127.0.0.1:{gateway.port}", ALICE, verify=certificate["certificate"])
    s3.put_object(Bucket="bulk", Key="k", Body=DATA)  # over TLS, boto3 sends a trailer
    assert read(s3, "bulk", "k") == DATA


def test_connections_past_the_limit_are_told_to_slow_down(own):
    gateway = own.add_gateway()
    with ExitStack() as held:
        for _ in range(512):
            held.enter_context(socket.create_connection(("127.0.0.1", gateway.port)))
        assert code(send("GET", f"{gateway.url}/_health")) == (503, "SlowDown")
    eventually(lambda: send("GET", f"{gateway.url}/_health").status == 200)


def test_large_uploads_take_turns(own):
    url = own.add_gateway().url
    with ExitStack() as held:
        running = [held.enter_context(start_put(url, f"/bulk/{n}")) for n in range(48)]
        assert all(b" 100 " in link.recv(100) for link in running)
        waiting = held.enter_context(start_put(url, "/bulk/late"))
        assert send_signed("PUT", f"{url}/bulk/small", body=b"x").status == 200
        assert select([waiting], [], [], 0.3)[0] == []
        running[0].close()
        assert b" 100 " in waiting.recv(100)


@pytest.mark.parametrize("asked", ["bytes=0-1,3-4", "bytes=4-1", "bytes=", "lines=1-2"])
def test_an_unusable_range_is_ignored_unless_it_is_signed(s3, url, bucket, asked):
    s3.put_object(Bucket=bucket, Key="k", Body=b"whole")
    address, header = f"{url}/{bucket}/k", {"Range": asked}
    for reply in (
        send(
            "GET", s3.generate_presigned_url("get_object", {"Bucket": bucket, "Key": "k"}), header
        ),
        send("GET", address, dict(signed("GET", address).headers) | header),
    ):
        assert (reply.status, reply.data) == (200, b"whole")
    assert code(send_signed("GET", address, header)) == (400, "InvalidArgument")
    with refused(400, "InvalidArgument"):
        read(s3, bucket, "k", Range=asked)
