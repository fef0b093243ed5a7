"""Multipart uploads."""

import base64
import hashlib

import pytest
from proxy_checks import DIGESTS, MIB, noise, read, refused

PARTS = [noise(5 * MIB, 1), noise(5 * MIB + 1, 2), noise(1000, 3)]


class Upload:
    def __init__(self, s3, bucket, **options):
        self.s3, self.object = s3, {"Bucket": bucket, "Key": "k"}
        upload_id = s3.create_multipart_upload(**self.object, **options)["UploadId"]
        self.at = self.object | {"UploadId": upload_id}

    def part(self, number, data, **options):
        reply = self.s3.upload_part(**self.at, PartNumber=number, Body=data, **options)
        return {"PartNumber": number, "ETag": reply["ETag"]}

    def complete(self, parts, **options):
        listed = {"MultipartUpload": {"Parts": parts}}
        return self.s3.complete_multipart_upload(**self.at, **listed, **options)


def test_parts_become_an_object(s3, bucket):
    upload = Upload(s3, bucket, ContentType="a/b", Metadata={"m": "1"}, Tagging="t=1")
    upload.part(1, b"replaced")
    upload.part(2, b"left out")
    parts = [upload.part(number, data) for number, data in zip((1, 3, 10_000), PARTS, strict=True)]
    pages = s3.get_paginator("list_parts").paginate(**upload.at, MaxParts=3)
    assert [[p["PartNumber"] for p in page["Parts"]] for page in pages] == [[1, 2, 3], [10_000]]
    md5 = hashlib.md5(b"".join(hashlib.md5(data).digest() for data in PARTS)).hexdigest()
    for _ in ("the first time", "after a lost answer"):
        assert upload.complete(parts)["ETag"] == f'"{md5}-3"'
    whole = s3.get_object(**upload.object)
    assert whole["Body"].read() == b"".join(PARTS)
    assert (whole["ContentType"], whole["Metadata"], whole["TagCount"]) == ("a/b", {"m": "1"}, 1)
    across = read(s3, bucket, "k", Range=f"bytes={5 * MIB - 2}-{5 * MIB + 1}")
    assert across == PARTS[0][-2:] + PARTS[1][:2]
    second = s3.get_object(**upload.object, PartNumber=2)
    assert (second["Body"].read(), second["PartsCount"]) == (PARTS[1], 3)
    assert second["ETag"] == whole["ETag"]
    with refused(400, "InvalidPart"):
        read(s3, bucket, "k", PartNumber=4)
    asked = {"ObjectAttributes": ["ETag", "ObjectParts"], "MaxParts": 1, "PartNumberMarker": 1}
    attributes = s3.get_object_attributes(**upload.object, **asked)
    assert attributes["ETag"] == f"{md5}-3"
    assert attributes["ObjectParts"]["Parts"] == [{"PartNumber": 3, "Size": len(PARTS[1])}]
    assert "Uploads" not in s3.list_multipart_uploads(Bucket=bucket)


def test_a_bad_completion_leaves_the_upload_open(s3, bucket):
    upload = Upload(s3, bucket)
    one, two = upload.part(1, b"1"), upload.part(2, b"2")
    for parts, code in [
        ([], "MalformedXML"),
        ([two, one], "InvalidPartOrder"),
        ([one | {"ETag": two["ETag"]}], "InvalidPart"),
        ([one | {"PartNumber": 3}], "InvalidPart"),
        ([one | {"ChecksumCRC32": "AAAAAA=="}], "InvalidPart"),
        ([one, two], "EntityTooSmall"),
    ]:
        with refused(400, code):
            upload.complete(parts)
    with refused(400, "InvalidArgument"):
        upload.part(10_001, b"")
    s3.put_object(**upload.object)
    with refused(412, "PreconditionFailed"):
        upload.complete([two], IfNoneMatch="*")
    upload.complete([two])
    assert read(s3, bucket, "k") == b"2"


def test_an_aborted_upload_is_gone(s3, bucket):
    upload = Upload(s3, bucket)
    part = upload.part(1, b"1")
    s3.abort_multipart_upload(**upload.at)
    for attempt in [
        lambda: upload.part(2, b"2"),
        lambda: upload.complete([part]),
        lambda: s3.list_parts(**upload.at),
        lambda: s3.abort_multipart_upload(**upload.at),
        lambda: s3.abort_multipart_upload(**upload.object, UploadId="nonsense"),
    ]:
        with refused(404, "NoSuchUpload"):
            attempt()


def test_uploads_of_one_key_page_by_age(s3, bucket):
    ids = [Upload(s3, bucket).at["UploadId"] for _ in range(3)]
    pages = s3.get_paginator("list_multipart_uploads").paginate(Bucket=bucket, MaxUploads=1)
    assert [upload["UploadId"] for page in pages for upload in page["Uploads"]] == ids


def test_part_copy(s3, bucket):
    s3.put_object(Bucket=bucket, Key="source", Body=PARTS[1])
    upload = Upload(s3, bucket)

    def copy(number, **options):
        source = f"{bucket}/source"
        reply = s3.upload_part_copy(**upload.at, PartNumber=number, CopySource=source, **options)
        return {"PartNumber": number, "ETag": reply["CopyPartResult"]["ETag"]}

    with refused(416, "InvalidRange"):
        copy(1, CopySourceRange=f"bytes=0-{len(PARTS[1])}")
    for bad in ["0-1", "bytes=1-", "bytes=-1", "bytes=0-1,3-4"]:
        with refused(400, "InvalidArgument"):
            copy(1, CopySourceRange=bad)
    upload.complete([copy(1), copy(2, CopySourceRange="bytes=3-9")])
    assert read(s3, bucket, "k") == PARTS[1] + PARTS[1][3:10]


@pytest.mark.parametrize(
    ("algorithm", "kind"),
    [(name, "COMPOSITE") for name in DIGESTS if name != "CRC64NVME"]
    + [(name, "FULL_OBJECT") for name in DIGESTS if name.startswith("CRC")],
)
def test_checksums_of_parts_combine(s3, bucket, algorithm, kind):
    digest, field, pieces = DIGESTS[algorithm], f"Checksum{algorithm}", PARTS[1:]
    if kind == "COMPOSITE":
        expected = base64.b64encode(digest(b"".join(map(digest, pieces)))).decode() + "-2"
    else:
        expected = base64.b64encode(digest(b"".join(pieces))).decode()
    upload = Upload(s3, bucket, ChecksumAlgorithm=algorithm, ChecksumType=kind)
    parts = [upload.part(n, data, ChecksumAlgorithm=algorithm) for n, data in enumerate(pieces, 1)]
    with refused(400, "BadDigest"):
        upload.complete(parts, **{field: "AAAA"})
    for reply in [
        upload.complete(parts, **{field: expected}),
        s3.head_object(**upload.object, ChecksumMode="ENABLED"),
        s3.get_object_attributes(**upload.object, ObjectAttributes=["Checksum"])["Checksum"],
    ]:
        assert (reply[field], reply["ChecksumType"]) == (expected, kind)
