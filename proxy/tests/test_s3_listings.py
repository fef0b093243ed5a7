"""Buckets and listings."""

import itertools

import pytest
from proxy_checks import refused
from proxy_cluster import ALICE, client

KEYS = ["".join(key) for size in (1, 2, 3) for key in itertools.product("a/é", repeat=size)]


def reference(keys, prefix, delimiter, after=""):
    """A listing's keys and common prefixes, in one list."""
    entries = set()
    for key in filter(lambda key: key.startswith(prefix), keys):
        head, found, _ = key[len(prefix) :].partition(delimiter) if delimiter else ("", "", "")
        entries.add(prefix + head + found if found else key)
    return sorted((entry for entry in entries if entry.encode() > after.encode()), key=str.encode)


def entries(pages, field):
    found = []
    for page in pages:
        keys = [entry["Key"] for entry in page.get(field, [])]
        groups = [entry["Prefix"] for entry in page.get("CommonPrefixes", [])]
        assert page["IsTruncated"] <= (len(keys + groups) == 3)
        found += sorted(keys + groups, key=str.encode)
    return found


@pytest.fixture(scope="module")
def filled(s3):
    """Each key has an object and an upload. Deleted keys must raise no common prefix."""
    s3.create_bucket(Bucket="filled")
    for key in KEYS:
        s3.put_object(Bucket="filled", Key=key)
        s3.create_multipart_upload(Bucket="filled", Key=key)
    s3.put_object(Bucket="filled", Key="gone/x")
    s3.delete_object(Bucket="filled", Key="gone/x")
    return "filled"


@pytest.mark.parametrize(
    ("operation", "field", "marker"),
    [
        ("list_objects", "Contents", "Marker"),
        ("list_objects_v2", "Contents", "StartAfter"),
        ("list_object_versions", "Versions", "KeyMarker"),
        ("list_multipart_uploads", "Uploads", "KeyMarker"),
    ],
)
def test_pages_agree_with_a_plain_reference(s3, filled, operation, field, marker):
    cases = itertools.product(["", "a", "a/", "z"], ["", "/", "é", "//"], ["", "a/", "a/a", "ü"])
    for prefix, delimiter, after in cases:
        asked = {"Bucket": filled, "Prefix": prefix, "Delimiter": delimiter, marker: after}
        pages = s3.get_paginator(operation).paginate(**asked, PaginationConfig={"PageSize": 3})
        assert entries(pages, field) == reference(KEYS, prefix, delimiter, after), asked


def test_a_listing_echoes_its_request(s3, filled):
    page = s3.list_objects(Bucket=filled, Delimiter="", Prefix="\n")
    assert (page["Prefix"], page["Marker"], page["MaxKeys"]) == ("\n", "", 1000)
    assert "Delimiter" not in page
    page = s3.list_objects_v2(Bucket=filled, Delimiter="/", ContinuationToken="", StartAfter="é/é")
    assert (page["ContinuationToken"], page["StartAfter"], page["KeyCount"]) == ("", "é/é", 8)
    assert "Owner" not in page["Contents"][0]
    page = s3.list_objects_v2(Bucket=filled, MaxKeys=0)
    assert (page["IsTruncated"], page["KeyCount"]) == (False, 0)
    page = s3.list_objects_v2(Bucket=filled, FetchOwner=True, MaxKeys=5000)
    assert (page["Contents"][0]["Owner"]["ID"], page["MaxKeys"]) == ("alice", 1000)
    for bad in [{"MaxKeys": -1}, {"ContinuationToken": "?"}, {"EncodingType": "morse"}]:
        with refused(400, "InvalidArgument"):
            s3.list_objects_v2(Bucket=filled, **bad)


def test_url_encoding(s3, bucket):
    s3.put_object(Bucket=bucket, Key="a b+c/ü~")
    page = s3.list_objects_v2(Bucket=bucket, EncodingType="url")
    assert page["Contents"][0]["Key"] == "a%20b%2Bc/%C3%BC~"


def test_a_buckets_life(s3, bob, name):
    with refused(404, "NoSuchBucket"):
        s3.list_objects_v2(Bucket=name)
    s3.create_bucket(Bucket=name)
    s3.put_object(Bucket=name, Key="k")
    s3.create_bucket(Bucket=name)
    assert s3.get_bucket_location(Bucket=name)["LocationConstraint"] is None
    with refused(409, "BucketAlreadyExists"):
        bob.create_bucket(Bucket=name)
    with refused(409, "BucketNotEmpty"):
        s3.delete_bucket(Bucket=name)
    s3.delete_object(Bucket=name, Key="k")
    s3.delete_bucket(Bucket=name)
    with refused(404, "404"):
        s3.head_bucket(Bucket=name)
    bob.create_bucket(Bucket=name)
    assert bob.list_objects_v2(Bucket=name)["KeyCount"] == 0


def test_a_declared_bucket_cannot_be_deleted(own):
    with refused(403, "AccessDenied"):
        client(own.add_gateway().url, ALICE).delete_bucket(Bucket="bulk")


@pytest.mark.parametrize("bad", ["ab", "a" * 64, "Upper", "a_b", "a..b", "-ab", "10.0.0.1"])
def test_bad_bucket_names(s3, bad):
    with refused(400, "InvalidBucketName"):
        s3.create_bucket(Bucket=bad)


def test_buckets_are_listed_in_pages_to_those_with_rights(s3, bob, name):
    names = [f"{name}-{number}" for number in range(3)]
    for each in names:
        s3.create_bucket(Bucket=each)
    pages = s3.get_paginator("list_buckets").paginate(Prefix=name, MaxBuckets=2)
    assert [[b["Name"] for b in page["Buckets"]] for page in pages] == [names[:2], names[2:]]
    s3.create_bucket(Bucket=name, CreateBucketConfiguration={"LocationConstraint": "vienna"})
    assert [b["Name"] for b in s3.list_buckets(Prefix=name, BucketRegion="vienna")["Buckets"]] == [
        name
    ]
    seen = {bucket["Name"] for bucket in bob.list_buckets()["Buckets"]}
    assert seen & {"its", "bulk", *names} == {"bulk"}


def test_private_acls_go_round(s3, bucket):
    s3.put_object(Bucket=bucket, Key="k")
    acl = s3.get_object_acl(Bucket=bucket, Key="k")
    [grant] = acl["Grants"]
    assert (grant["Grantee"]["ID"], grant["Permission"]) == ("alice", "FULL_CONTROL")
    policy = {"Owner": acl["Owner"], "Grants": [grant]}
    s3.put_bucket_acl(Bucket=bucket, AccessControlPolicy=policy)
    grant["Grantee"]["ID"] = "bob"
    with refused(501, "NotImplemented"):
        s3.put_object_acl(Bucket=bucket, Key="k", AccessControlPolicy=policy)
