"""Users, rights and the configuration."""

import json
import re
import subprocess

import pytest
from botocore.exceptions import ClientError
from proxy_checks import MIB, code, eventually, read, refused, send_signed
from proxy_cluster import ALICE, BOB, CSS, User, client, free_port, output


def user_command(gateway, *arguments):
    config = gateway.folder / "config.toml"
    reply = output("archistar-proxy", "user", *arguments, "--config", config, "--json")
    return json.loads(reply)["users"]


def outcome(gateway, user, operation="list_objects_v2", **options):
    try:
        getattr(client(gateway.url, user), operation)(Bucket="bulk", **options)
    except ClientError as error:
        return error.response["Error"]["Code"]
    return "OK"


def test_rights_bound_each_kind_of_access(s3, bob, bucket):
    for name in ("bulk", bucket):
        s3.put_object(Bucket=name, Key=bucket, Body=b"x")
    assert read(bob, "bulk", bucket) == b"x"
    bob.create_bucket(Bucket=f"{bucket}-bob")
    mine = {"Bucket": f"{bucket}-bob", "Key": "k"}
    upload = {"UploadId": bob.create_multipart_upload(**mine)["UploadId"], "PartNumber": 1}
    for attempt in [
        lambda: read(bob, bucket, bucket),
        lambda: bob.list_object_versions(Bucket=bucket),
        lambda: bob.copy_object(**mine, CopySource=f"{bucket}/{bucket}"),
        lambda: bob.upload_part_copy(**mine, **upload, CopySource=f"{bucket}/{bucket}"),
        lambda: bob.put_object(Bucket="bulk", Key="k"),
        lambda: bob.create_multipart_upload(Bucket="bulk", Key="k"),
        lambda: bob.delete_objects(Bucket="bulk", Delete={"Objects": [{"Key": bucket}]}),
        lambda: bob.delete_object_tagging(Bucket="bulk", Key=bucket),
        lambda: bob.delete_bucket_tagging(Bucket="bulk"),
    ]:
        with refused(403, "AccessDenied"):
            attempt()


def test_a_writer_cannot_bypass_governance(shared, s3, name):
    s3.create_bucket(Bucket=name, ObjectLockEnabledForBucket=True)
    lock = {"ObjectLockMode": "GOVERNANCE", "ObjectLockRetainUntilDate": "2100-01-01"}
    at = {"Bucket": name, "Key": "k"}
    at |= {"VersionId": s3.put_object(**at, **lock)["VersionId"], "BypassGovernanceRetention": True}
    bob = client(shared.gateways[0].url, BOB)
    user_command(shared.gateways[0], "grant", "bob", name, "write")
    with refused(403, "AccessDenied"):
        bob.delete_object(**at)
    user_command(shared.gateways[0], "grant", "bob", name, "manage")
    bob.delete_object(**at)


def test_a_right_that_ends_during_an_upload_stores_nothing(own):
    gateway = own.add_gateway()

    def body():
        yield bytes(32 * MIB)  # more than the sockets hold, so the gateway has begun
        user_command(gateway, "grant", "alice", "bulk", "read")
        yield b"x"

    reply = send_signed(
        "PUT", f"{gateway.url}/bulk/k", {"Content-Length": f"{32 * MIB + 1}"}, body()
    )
    assert code(reply) == (403, "AccessDenied")
    assert b"during the upload" in reply.data
    assert client(gateway.url, ALICE).list_objects_v2(Bucket="bulk")["KeyCount"] == 0


def test_each_bucket_shows_its_level_and_its_prefix(shared, s3, bucket):
    s3.put_object(Bucket=bucket, Key="k")
    config = shared.gateways[0].folder / "config.toml"
    command = ["archistar-proxy", "buckets", "--config", config]
    assert "\nits\n  level   its (OS randomness)\n" in output(*command)
    listed = {each["name"]: each for each in json.loads(output(*command, "--json"))["buckets"]}
    for name, level, owner in [("its", "its", None), (bucket, "computational", "alice")]:
        headers = s3.head_bucket(Bucket=name)["ResponseMetadata"]["HTTPHeaders"]
        assert headers["x-archistar-level"] == f"{level} (OS randomness)"
        assert (listed[name]["level"], listed[name]["owner"]) == (level, owner)
    folders = {path.name for path in (shared.stores[0].folder / "shares").iterdir()}
    assert {listed[bucket]["prefix"], "0" * 32} <= folders


def test_users_are_added_rotated_and_revoked_across_gateways(own):
    here, there = own.add_gateway(), own.add_gateway(state="deep/" * 30)
    [added] = user_command(here, "add", "carol")
    carol = User("carol", added["access_key"], added["secret_key"])
    eventually(lambda: outcome(there, carol) == "AccessDenied")
    user_command(there, "grant", "carol", "bulk", "read")
    eventually(lambda: outcome(here, carol) == "OK")
    assert outcome(here, carol, "put_object", Key="k") == "AccessDenied"
    [rotated] = user_command(here, "rotate", "carol")
    eventually(lambda: outcome(there, carol) == "SignatureDoesNotMatch")
    assert outcome(there, User("carol", carol.access_key, rotated["secret_key"])) == "OK"
    user_command(here, "revoke", "alice")
    eventually(lambda: outcome(there, ALICE) == "InvalidAccessKeyId")
    listed = user_command(there, "list")
    assert [user["name"] for user in listed] == ["bob", "carol"]
    assert not any("secret_key" in user for user in listed)
    for arguments, message in [(["add", "bob"], "exists"), (["rotate", "alice"], "no user")]:
        with pytest.raises(RuntimeError, match=message):
            user_command(here, *arguments)
    assert rotated["secret_key"] not in here.log()
    assert (here.folder / "state").stat().st_mode & 0o077 == 0
    here.kill()
    with pytest.raises(RuntimeError, match="is it running"):
        user_command(here, "list")


STORE = {"id": 1, "name": "dc", "access_key": "k", "secret_key": "hidden-secret"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"unsafe_collect_after_s": 239},
            "unsafe_collect_after_s is under 240, four times release_after_s",
        ),
        ({"lisen": ""}, r"config.toml:\d+: unknown field `lisen`"),
        ({"namespace_key": "hidden-secret"}, "namespace_key is not 64 hex digits"),
        ({"default_policy": CSS | {"n": 4}}, "default policy: 4 shares need 4 stores"),
        ({"buckets": {"few": CSS | {"k": 4}}}, "bucket few: "),
        ({"buckets": {"Bad": CSS}}, "bucket Bad: a name has"),
        ({"buckets": {"css": CSS | {"level": "its"}}}, "bucket css: only Shamir"),
        ({"users": [vars(ALICE)] * 2}, "same name or access key"),
        ({"users": [vars(ALICE) | {"secret_key": ""}]}, "at least 8 characters"),
        ({"stores": [STORE]}, "store dc: give it a `computational` or an `its` endpoint"),
        ({"stores": [STORE | {"its": "ftp://127.0.0.1"}]}, "store dc: an endpoint starts with"),
        ({"tls": {"certificate": "no.pem", "key": "no.key"}}, "no.pem: "),
    ],
)
def test_a_bad_configuration_is_explained(shared, change, message):
    config = shared.gateway_config() | {"listen": f"127.0.0.1:{free_port()}"} | change
    command = ["archistar-proxy", "gateway", "--config", shared.write("bad", config)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert done.returncode == 1
    assert re.search(message, done.stderr), done.stderr
    assert "hidden-secret" not in done.stderr


def test_the_port_is_taken_only_after_every_check(shared):
    taken = {"listen": f"127.0.0.1:{shared.stores[0].port}"}
    console = {"console": {"listen": "127.0.0.1:0", "metrics_token": ""}}
    for role, config, message in [
        ("gateway", shared.gateway_config() | console, "at least 12 characters"),
        ("store", {"dir": str(shared.stores[0].folder / "shares"), "gateways": []}, "another"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            output("archistar-proxy", role, "--config", shared.write("bad", config | taken))
