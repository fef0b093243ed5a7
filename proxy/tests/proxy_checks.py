"""What the gateway's tests share."""

import hashlib
import http.client
import os
import random
import shutil
import time
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pytest
from awscrt import checksums
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.exceptions import ClientError
from proxy_cluster import ALICE

MIB = 1 << 20
CREDENTIALS = Credentials(ALICE.access_key, ALICE.secret_key)
DIGESTS = {
    "CRC32": lambda data: checksums.crc32(data).to_bytes(4),
    "CRC32C": lambda data: checksums.crc32c(data).to_bytes(4),
    "CRC64NVME": lambda data: checksums.crc64nvme(data).to_bytes(8),
    "SHA1": lambda data: hashlib.sha1(data).digest(),
    "SHA256": lambda data: hashlib.sha256(data).digest(),
}


def require(tool):
    if not shutil.which(tool):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"{tool} is not on PATH; .ci/tools installs the outside tools")


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


@contextmanager
def refused(status, code):
    with pytest.raises(ClientError) as caught:
        yield caught
    response = caught.value.response
    found = response["ResponseMetadata"]["HTTPStatusCode"], response["Error"]["Code"]
    assert found == (status, code), response["Error"]


def read(s3, bucket, key, **options):
    return s3.get_object(Bucket=bucket, Key=key, **options)["Body"].read()


def eventually(check, seconds=10):
    """Waits for `check` to return something true."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"not so after {seconds} s"
        time.sleep(0.05)
    return result


class Signer(S3SigV4Auth):
    """Signs whatever the request gives as its payload's hash."""

    def __init__(self, payload, credentials=CREDENTIALS):
        super().__init__(credentials, "s3", "us-east-1")
        self.payload = lambda request: payload


def signed(method, url, headers=(), payload="UNSIGNED-PAYLOAD", credentials=CREDENTIALS):
    request = AWSRequest(method, url, dict(headers))
    Signer(payload, credentials).add_auth(request)
    return request


def send(method, url, headers=(), body=None, port=None):
    """Sends exactly this to 127.0.0.1, whatever the URL's host. The reply's body is `.data`."""
    parts = urlsplit(url)
    target = f"{parts.path}?{parts.query}".removesuffix("?")
    with closing(http.client.HTTPConnection("127.0.0.1", port or parts.port, timeout=30)) as link:
        link.request(method, target, body, {"Host": parts.netloc} | dict(headers))
        reply = link.getresponse()
        reply.data = reply.read()
    return reply


def send_signed(method, url, headers=(), body=None, payload="UNSIGNED-PAYLOAD"):
    return send(method, url, signed(method, url, headers, payload).headers, body)


def code(reply):
    return reply.status, reply.data.decode().partition("<Code>")[2].partition("</Code>")[0]
