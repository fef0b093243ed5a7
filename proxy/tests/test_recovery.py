"""`archistar-proxy recover`, on the folders that a real gateway and real stores leave behind."""

import json
import random
import shutil
import subprocess

import pytest
from proxy_cluster import ALICE, client, cluster, output

noise = random.Random(5).randbytes
LARGE = noise(700_001)
PLAIN = {
    "its/records/Müller 1.txt": noise(3000),
    "its/empty": b"",
    "bulk/slides/large": LARGE,
    "bulk/a": b"a file, and a folder too",
    # Enough for merged runs, with their segments in volumes.
    **{f"bulk/many/{number:03}": noise(16_000) for number in range(80)},
}
PARTS = [noise(5 << 20), b"the end"]
AWKWARD = ["../outside", "/absolute", "a/b", "two//slashes", "long" * 100, "not a folder/"]


@pytest.fixture(scope="module")
def remains(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("lost")) as lost:
        s3 = client(lost.gateways[0].url, ALICE)
        for body in (b"overwritten", b"deleted"):
            s3.put_object(Bucket="bulk", Key="gone", Body=body)
        for path, body in PLAIN.items():
            bucket, key = path.split("/", 1)
            s3.put_object(Bucket=bucket, Key=key, Body=body)
        s3.delete_object(Bucket="bulk", Key="gone")
        for key in AWKWARD:
            s3.put_object(Bucket="bulk", Key=key, Body=key.encode())
        s3.put_object(Bucket="bulk", Key="folder/", Body=b"")

        upload = {"Bucket": "bulk", "Key": "parts"}
        upload["UploadId"] = s3.create_multipart_upload(**upload)["UploadId"]
        parts = [
            {"PartNumber": n, "ETag": s3.upload_part(**upload, PartNumber=n, Body=body)["ETag"]}
            for n, body in enumerate(PARTS, 1)
        ]
        s3.complete_multipart_upload(**upload, MultipartUpload={"Parts": parts})

        s3.create_bucket(Bucket="history")
        s3.put_bucket_versioning(Bucket="history", VersioningConfiguration={"Status": "Enabled"})
        for key, body in [("report", b"draft"), ("report", b"final"), ("withdrawn", b"hidden")]:
            s3.put_object(Bucket="history", Key=key, Body=body)
        s3.delete_object(Bucket="history", Key="withdrawn")
    return [store.folder / "shares" for store in lost.stores]


@pytest.fixture
def stores(remains, tmp_path):
    return [shutil.copytree(store, tmp_path / f"store-{n}") for n, store in enumerate(remains)]


def recover(out, *arguments):
    command = ["archistar-proxy", "recover", "--json", "--out", out, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    report = json.loads(done.stdout) if done.stdout else {"ok": False, "error": done.stderr}
    assert done.returncode == (0 if report["ok"] else 1), done.stderr
    return report


def restored(out):
    """The objects by their true names, as the manifest gives them."""
    lines = map(json.loads, (out / "_manifest.jsonl").read_text().splitlines())
    files = {f"{line['bucket']}/{line['key']}": out / line["file"] for line in lines}
    return {name: file.read_bytes() if file.is_file() else b"" for name, file in files.items()}


EVERYTHING = {
    **PLAIN,
    **{f"bulk/{key}": key.encode() for key in AWKWARD},
    "bulk/folder/": b"",
    "bulk/parts": b"".join(PARTS),
    "history/report": b"final",
}


def flip(file, offset):
    content = bytearray(file.read_bytes())
    content[offset] ^= 1
    file.write_bytes(content)


def shares_of_large(store):
    half = len(LARGE) // 2
    return [f for f in store.glob("*/d/*/*") if half < f.stat().st_size < half + 1000]


@pytest.mark.parametrize("pair", [(0, 1), (2, 0), (1, 2)])
def test_any_two_folders_restore_everything_by_name(remains, tmp_path, pair):
    out = tmp_path / "deep" / "out"
    report = recover(out, *(remains[n] for n in pair))
    assert report["lost"] == []
    assert restored(out) == EVERYTHING
    assert all((out / path).read_bytes() == body for path, body in PLAIN.items())
    assert (report["renamed"], report["skipped_versions"]) == (len(AWKWARD), 2)
    assert {file.name for file in out.iterdir()} == {
        *("its", "bulk", "history", "_renamed", "_manifest.jsonl")
    }
    assert out.stat().st_mode & 0o777 == 0o700


def test_the_manifest_has_the_fields_of_version_1(remains, tmp_path):
    recover(tmp_path, *remains, "--all-versions")
    lines = map(json.loads, (tmp_path / "_manifest.jsonl").read_text().splitlines())
    latest, older = (line for line in lines if line["key"] == "report")
    report = {"format_version": 1, "bucket": "history", "key": "report", "size": 5}
    assert latest.items() >= (report | {"file": "history/report"}).items()
    older_file = f"_versions/history/report.{older['version']}"
    assert older.items() >= (report | {"file": older_file}).items()
    assert isinstance(latest["version"], str) and latest["version"] != older["version"]


def test_older_versions_come_on_request(remains, tmp_path):
    assert recover(tmp_path, *remains, "--all-versions")["ok"]
    older = (tmp_path / "_versions" / "history").iterdir()
    assert {file.stem: file.read_bytes() for file in older} == {
        "report": b"draft",
        "withdrawn": b"hidden",
    }


def test_a_third_folder_makes_up_for_one_that_is_all_damaged(stores, tmp_path):
    for file in stores[0].rglob("*"):
        if file.is_file() and file.stat().st_size:
            flip(file, file.stat().st_size // 2)
    assert recover(tmp_path / "out", *stores)["ok"]
    assert restored(tmp_path / "out") == EVERYTHING


def test_a_lost_object_is_named_and_the_others_are_restored(stores, tmp_path):
    [share] = shares_of_large(stores[0])
    flip(share, 300_000)
    [loss] = recover(tmp_path / "out", *stores[:2])["lost"]
    assert (loss["bucket"], loss["key"]) == ("bulk", "slides/large")
    assert restored(tmp_path / "out").keys() == EVERYTHING.keys() - {"bulk/slides/large"}
    assert not (tmp_path / "out" / "bulk" / "slides" / "large").exists()


def test_no_lost_file_goes_unreported_or_gives_wrong_bytes(stores, tmp_path):
    files = [file for file in stores[0].glob("*/[di]/**/*") if file.is_file()]
    reasons = ""
    for number, file in enumerate(files):
        out, aside = tmp_path / f"out-{number}", file.rename(tmp_path / "aside")
        report = recover(out, *stores[:2])
        found = restored(out)
        assert report["ok"] <= (found == EVERYTHING), file
        assert all(EVERYTHING[name] == found[name] for name in PLAIN.keys() & found.keys())
        reasons += str(report["lost"])
        aside.rename(file)
        shutil.rmtree(out)
    assert "the writes in" in reasons
    assert "the index entries from" in reasons


def forge(stores, tmp_path, prefix=None):
    """Has the first store claim, all by itself, to hold a run."""
    head = max(stores[0].glob("*/i/*.m"), key=lambda file: file.stat().st_size)
    shares = [store / head.relative_to(stores[0]) for store in stores]
    output("archistar-proxy", "combine", *shares, "--out", tmp_path / "run")
    output("archistar-proxy", "split", tmp_path / "run", "-k1", "-n1", "--out", tmp_path)
    folder = stores[0] / prefix / "i" if prefix else head.parent
    folder.mkdir(parents=True, exist_ok=True)
    (tmp_path / "run.001.share").rename(folder / f"{1:016x}-0.m")


def test_one_store_cannot_slip_in_writes_of_its_own(stores, tmp_path):
    forge(stores, tmp_path)
    [loss] = recover(tmp_path / "out", *stores, stores[0])["lost"]
    assert "forged" in loss["reason"]
    assert restored(tmp_path / "out") == EVERYTHING


def test_given_k_one_store_cannot_invent_a_bucket(stores, tmp_path):
    forge(stores, tmp_path, prefix="f" * 32)
    [loss] = recover(tmp_path / "out", *stores, "-k2")["lost"]
    assert loss["bucket"] == "f" * 32 and "forged" in loss["reason"]
    assert restored(tmp_path / "out") == EVERYTHING


def test_what_cannot_work_writes_nothing(remains, tmp_path):
    out = tmp_path / "out"
    assert "more stores" in recover(out, remains[0], remains[0])["error"]
    assert "no bucket" in recover(out, remains[0].parent)["error"]
    assert "absent" in recover(out, *remains, tmp_path / "absent")["error"]
    assert not out.exists()
    assert "not empty" in recover(remains[0], *remains)["error"]
