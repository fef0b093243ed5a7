"""The S3 load: a hospital's writes to its own objects, and its reads of everybody's."""

import http.client
import time
from contextlib import closing, contextmanager, suppress
from typing import ClassVar
from urllib.parse import urlsplit

from botocore.exceptions import ClientError

from .oracle import Content, Refused
from .rig import HOSPITALS

_PART_BYTES = 5 << 20
_BOTH = "both"
_NO_BYTES = {"NoSuchKey": None, "InvalidRange": b""}


@contextmanager
def _refusals():
    try:
        yield
    except ClientError as error:
        if error.response["ResponseMetadata"]["HTTPStatusCode"] == 503:
            raise Refused(str(error)) from None
        raise


class _Client:
    """An object's name says who writes it, and bounds its size, so the working set stays level."""

    def __init__(self, rig, hospital, oracle, random):
        self._s3, self._hospital = rig.s3(hospital, attempts=1), hospital
        self._oracle, self._random = oracle, random

    @classmethod
    def keys(cls, owners=(*HOSPITALS, _BOTH)):
        return [f"{owner}/{size}" for owner in owners for size in cls.SIZES]

    def put(self):
        key, content = self._fresh(self._hospital, _BOTH)
        with self._writing(key, content):
            self._s3.put_object(Bucket=self.BUCKET, Key=key, Body=content.bytes())

    def delete(self):
        # Not those of both: a deletion may rest on another gateway's failed one, which can vanish.
        key = self._random.choice(self.keys([self._hospital]))
        with self._writing(key, None):
            self._s3.delete_object(Bucket=self.BUCKET, Key=key)

    def get(self):
        self.read(self._random.choice(self.keys()))

    def get_range(self):
        key = self._random.choice(self.keys())
        first, last = sorted(self._random.choices(range(_most_bytes(key)), k=2))
        self.read(key, slice(first, last + 1), Range=f"bytes={first}-{last}")

    def list(self):
        start_s = time.monotonic()
        with _refusals():
            page = self._s3.list_objects_v2(Bucket=self.BUCKET)
        sizes = {entry["Key"]: entry["Size"] for entry in page.get("Contents", [])}
        for key in {*self.keys(), *sizes}:
            self._oracle.check_size(self._name(key), self._hospital, start_s, sizes.get(key))

    def drop_put(self):
        """Hangs up within the body, which must write nothing, or before the answer."""
        key, content = self._fresh(self._hospital)
        is_whole = self._random.random() < 0.5
        with self._connection("put_object", key) as (connection, target):
            body = content.bytes()[: None if is_whole else content.size // 2]
            headers = {"Content-Length": content.size}
            if is_whole:
                with suppress(ConnectionAbortedError), self._writing(key, content):
                    connection.request("PUT", target, body, headers)
                    raise ConnectionAbortedError
            else:
                connection.request("PUT", target, body, headers)
            time.sleep(self._random.uniform(0, 0.05))

    def drop_get(self):
        with self._connection("get_object", self._random.choice(self.keys())) as (link, target):
            link.request("GET", target)
            with link.getresponse() as response:
                response.read(100)

    def read(self, key, part=slice(None), **options):
        """Returns the checked bytes, or `None` if there is no such object."""
        start_s = time.monotonic()
        try:
            with _refusals():
                data = self._s3.get_object(Bucket=self.BUCKET, Key=key, **options)["Body"].read()
        except ClientError as error:
            if (code := error.response["Error"]["Code"]) not in _NO_BYTES:
                raise
            data = _NO_BYTES[code]
        self._oracle.check_bytes(self._name(key), self._hospital, start_s, data, part)
        return data

    def close(self):
        self._s3.close()

    def _fresh(self, *owners):
        key = self._random.choice([f"{owner}/{size}" for owner in owners for size in self.SIZES])
        return key, self._content(_most_bytes(key) // 2, _most_bytes(key))

    def _content(self, least_bytes, most_bytes):
        return Content(self._random.getrandbits(64), self._random.randint(least_bytes, most_bytes))

    def _name(self, key):
        return f"{self.BUCKET}/{key}"

    @contextmanager
    def _writing(self, key, content):
        with self._oracle.writing(self._name(key), content, self._hospital), _refusals():
            yield

    @contextmanager
    def _connection(self, operation, key):
        url = urlsplit(self._s3.generate_presigned_url(operation, self._where(key)))
        with closing(http.client.HTTPConnection(url.netloc, timeout=120)) as connection:
            yield connection, f"{url.path}?{url.query}"

    def _where(self, key):
        return {"Bucket": self.BUCKET, "Key": key}


class Records(_Client):
    """Small objects, some of which fit into their index entry, under one-time pad."""

    BUCKET, PERIOD_S = "its", 1.5
    SIZES = (100, 200, 500, 1000, 2000, 4000)
    MIX: ClassVar = {
        "put": 6,
        "delete": 1,
        "get": 4,
        "get_range": 2,
        "list": 1,
        "drop_put": 1,
        "drop_get": 1,
    }


class Images(_Client):
    """Objects from those within an index entry to those of many stripes and two parts."""

    BUCKET, PERIOD_S = "bulk", 0.25
    SIZES = tuple(int(1000 * 1.4**step) for step in range(22))
    MIX: ClassVar = {
        "put": 36,
        "delete": 6,
        "get": 30,
        "get_range": 16,
        "list": 4,
        "drop_put": 3,
        "drop_get": 3,
    }
    MIX |= {"multipart": 1, "abandon_upload": 1}

    @classmethod
    def keys(cls, owners=(*HOSPITALS, _BOTH)):
        return super().keys(owners) + [_in_parts(owner) for owner in owners if owner != _BOTH]

    def multipart(self):
        self.abort_uploads()
        key, content = _in_parts(self._hospital), self._content(_PART_BYTES + 1, 6 << 20)
        upload, parts = self._upload(key, content.bytes())
        with self._writing(key, content):
            self._s3.complete_multipart_upload(**upload, MultipartUpload={"Parts": parts})

    def abandon_upload(self):
        self._upload(_in_parts(self._hospital), self._content(1, 500_000).bytes())

    def abort_uploads(self):
        """The gateway would keep an abandoned upload for an hour at the least."""
        with _refusals():
            page = self._s3.list_multipart_uploads(Bucket=self.BUCKET, Prefix=self._hospital)
            for upload in page.get("Uploads", []):
                where = self._where(upload["Key"])
                self._s3.abort_multipart_upload(**where, UploadId=upload["UploadId"])

    def _upload(self, key, data):
        upload, parts = self._where(key), []
        with _refusals():
            upload["UploadId"] = self._s3.create_multipart_upload(**upload)["UploadId"]
            for number, start in enumerate(range(0, len(data), _PART_BYTES), 1):
                body = data[start : start + _PART_BYTES]
                etag = self._s3.upload_part(**upload, PartNumber=number, Body=body)["ETag"]
                parts.append({"PartNumber": number, "ETag": etag})
        return upload, parts


def _in_parts(owner):
    return f"{owner}/{6 << 20}"


def _most_bytes(key):
    return int(key.rpartition("/")[2])
