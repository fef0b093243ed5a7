"""Audit and repair over QKD links: on the demo's network, and between linked data centres."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from archistar import programs
from archistar.provision import provision


def custody(gateway, command):
    arguments = [programs.find("archistar-proxy"), command, "--config", gateway["config"], "--json"]
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=600)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def files(store):
    return sorted(path for path in Path(store["dir"]).rglob("*") if path.is_file())


def put_both(network, hospital, key):
    for bucket in ("its", "bulk"):
        network.s3(hospital).put_object(Bucket=bucket, Key=key, Body=os.urandom(17_000))


def test_a_flip_in_any_file_a_deletion_and_a_rollback_are_named_and_mended(
    make_topology, launch, tmp_path
):
    with launch(make_topology(), key_bits=400_000) as network:
        (_, gateway), stores = (network.endpoints()[kind] for kind in ("gateways", "stores"))

        def assert_named_and_mended(store):
            report = custody(gateway, "audit")
            assert (report["ok"], report["faulty"]) == (False, [store["name"]]), report
            assert custody(gateway, "repair")["ok"]
            assert custody(gateway, "audit")["ok"]

        put_both(network, "hospital-a", "first")
        for path in [path for path in files(stores[0]) if path.stat().st_size]:
            share = path.read_bytes()
            middle = len(share) // 2
            path.write_bytes(share[:middle] + bytes([share[middle] ^ 1]) + share[middle + 1 :])
            assert_named_and_mended(stores[0])
            assert path.read_bytes() == share

        mark = min(files(stores[1]), key=lambda path: path.stat().st_size)
        mark.unlink()
        assert_named_and_mended(stores[1])
        assert mark.exists()

        shutil.copytree(stores[2]["dir"], tmp_path / "backup")
        put_both(network, "hospital-a", "second")
        assert custody(gateway, "audit")["ok"]
        latest = {path: path.read_bytes() for path in files(stores[2])}
        shutil.rmtree(stores[2]["dir"])
        shutil.copytree(tmp_path / "backup", stores[2]["dir"])
        assert_named_and_mended(stores[2])
        assert {path: path.read_bytes() for path in files(stores[2])} == latest


def test_data_centres_rebuild_a_share_over_their_own_links(make_topology, launch):
    links = "h-d1 h-d2 h-d3 h-d4 d1-d2 d1-d3 d2-d3"
    with launch(make_topology(links), key_bits=400_000) as network:
        (gateway,), stores = (network.endpoints()[kind] for kind in ("gateways", "stores"))
        network.s3("h").put_object(Bucket="its", Key="scan", Body=os.urandom(5_000))
        lost = max(files(stores[0]), key=lambda path: path.stat().st_size)
        share = lost.read_bytes()
        lost.unlink()
        report = custody(gateway, "repair")
        assert report["ok"] and report["mended_between_nodes"] == 1, report
        assert lost.read_bytes() == share
        assert network.link_status("d2", "d1")["send"]["pad_bits"] > 8 * 5_000


@pytest.mark.slow
def test_the_repair_of_a_replaced_unit_waits_for_its_new_link_and_then_ends(make_topology, launch):
    settings = {"fill_bits": 6_000_000, "capacity_bits": 6_000_000, "key_wait_s": 2}
    with launch(make_topology("h-d1 h-d2 h-d3", **settings), key_bits=4_000_000) as network:
        (gateway,), stores = (network.endpoints()[kind] for kind in ("gateways", "stores"))
        for key in ("first", "second", "third"):
            put_both(network, "h", key)
        assert custody(gateway, "audit")["ok"]
        shares = {path: path.read_bytes() for path in files(stores[2]) if path.stat().st_size}

        network.stop_site("d3")
        network.processes.stop("h+d3.emulator")
        shutil.rmtree(network.bundles / "d3")
        topology = network.bundles.parent / "topology.toml"
        provision(topology, network.bundles, users=["radiology"], replace=["d3"])
        network.start_site("d3")
        link = network.plan["links"][2]
        network.start_emulator(link, "--paced")
        network.wait(lambda: network.link_status("d3", "h")["blocks"], "the first key")

        assert not custody(gateway, "repair")["ok"]
        network.wait(lambda: "d3" in custody(gateway, "status")["waiting_for_key"], "a cause", 60)
        status = custody(gateway, "status")
        assert status["jobs"] == ["repair of all buckets"]
        assert "bits are missing" in status["waiting_for_key"]["d3"]

        network.processes.stop("h+d3.emulator")
        network.start_emulator(link)
        network.wait(lambda: not custody(gateway, "status")["jobs"], "the repair")
        assert custody(gateway, "status")["last_audit"]["ok"]
        assert {path: path.read_bytes() for path in shares} == shares
