"""Attacked fibres, relays, detours, and the replacement of units."""

import os
import shutil
import signal
import tomllib
from contextlib import closing
from http.client import HTTPConnection

import pytest
import tomli_w
from botocore.exceptions import ClientError

from archistar import programs
from archistar.errors import ArchistarError
from archistar.provision import provision

SEED_BITS = 32_768


def put(network, bucket, size=20_000):
    content, name = os.urandom(size), os.urandom(4).hex()
    network.s3("h").put_object(Bucket=bucket, Key=name, Body=content)
    assert network.s3("h").get_object(Bucket=bucket, Key=name)["Body"].read() == content


def carried(network, site):
    routes = network.status(site)["routes"]
    return {" ".join(use["route"]["path"]) for use in routes if use["circuits"]}


def reprovision(network, **changes):
    topology = network.bundles.parent / "topology.toml"
    return provision(topology, network.bundles, users=["radiology"], **changes)


def wait_for_problem(network, site, peer, words):
    network.wait(lambda: words in (network.link_status(site, peer)["problem"] or ""), words, 120)


def get(address, path):
    with closing(HTTPConnection(address.removeprefix("http://"), timeout=30)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()


def test_a_link_without_its_first_key_is_named_to_the_operator_and_the_client(
    make_topology, launch
):
    topology = make_topology("h-d1 r-d2 h-r h-d3") | {"buckets": {"bulk": "computational"}}
    for link in topology["link"][2:]:
        link["fibre"] = False
    with launch(topology, start=False) as network:
        for site in network.sites:
            network.start_site(site)
        network.wait(lambda: all(link["up"] for link in network.link_statuses()), "the links")
        network.wait(lambda: all(map(network.answers, network.sites)), "the programs")

        assert [link["has_key"] for link in network.link_statuses()] == [False, False, True, True]
        status = programs.run("archistar-qkd", "status", "--config", network.config("h", "node"))
        assert "link to d1: up" not in status and "link to d3: up" in status
        admin = network.sites["h"]["admin"]
        code, trouble = get(admin, "/readyz")
        assert code == 503 and trouble.startswith("d1: ")
        assert 'archistar_link_has_key{peer="d1"} 0' in get(admin, "/metrics")[1]
        with pytest.raises(ClientError, match="ServiceUnavailable") as refusal:
            network.s3("h", attempts=1).put_object(Bucket="bulk", Key="k", Body=b"")
        for link in ("from h to d1", "from r to d2"):
            assert f"no key on the link {link}" in str(refusal.value)

        network.stop_site("d3")
        network.wait(lambda: not network.link_status("h", "d3")["up"], "the link to fall")
        stores = tomllib.loads(network.config("h", "gateway").read_text())["stores"]
        assert get(stores[2]["computational"], "/") == (502, "the link from h to d3 is down")


def test_intercept_resend_yields_an_alarm_and_no_key_until_the_attacker_leaves(
    make_topology, launch
):
    topology = make_topology("h-d1 h-d2", key_wait_s=2)
    topology["link"][0]["emulation"] = {"intercepted": 1}
    with launch(topology) as network:

        def ends():
            return [network.link_status("h", "d1"), network.link_status("d1", "h")]

        network.wait(lambda: all(end["alarm"] for end in ends()), "the alarm")
        for end in ends():
            assert "eavesdropper" in end["alarm"]
            assert end["qber"] == pytest.approx(0.26, abs=0.04)
            assert (end["distilled_bits"], end["send"]["stock_bits"]) == (0, SEED_BITS)
        with pytest.raises(ClientError, match=r"SlowDown|ServiceUnavailable"):
            put(network, "its")
        assert not any(path.is_file() for path in (network.bundles / "d1" / "shares").rglob("*"))

        network.processes.stop("h+d1.emulator")
        network.start_emulator({**network.plan["links"][0], "emulation": {}})
        network.wait_for_key(400_000)
        assert not any(end["alarm"] for end in ends())
        put(network, "its")


def test_each_relay_sees_one_share_and_a_dead_relay_is_routed_around(make_topology, launch):
    with launch(make_topology("h-r1 r1-d1 h-r2 r2-d2 h-r3 r3-d1"), key_bits=400_000) as network:
        shares = [route["path"] for route in network.plan["routes"] if route["cargo"] == "shares"]
        (_, first, _), _, (_, spare, _) = shares
        put(network, "its", 30_000)
        put(network, "bulk", 3_000_000)

        assert carried(network, first) == {f"h {first} d1"}
        assert carried(network, "r2") == {"h r2 d2"}
        assert carried(network, spare) == set()
        for relay in (first, "r2"):
            # One share's worth of pad came in, and not two.
            assert 30_000 < network.link_status(relay, "h")["receive"]["pad_bits"] / 8 < 45_000

        network.stop_site(first)
        put(network, "its")
        assert carried(network, spare) == {f"h {spare} d1"}

        # The spare relay has seen the shares of d1, so nothing leads to d2 now.
        network.stop_site("r2")
        with pytest.raises(ClientError, match=r"SlowDown|ServiceUnavailable"):
            put(network, "bulk")
        assert carried(network, spare) == {f"h {spare} d1"}


def test_a_restored_key_store_is_noticed_and_the_link_goes_on(make_topology, launch):
    with launch(make_topology("h-d1 h-d2"), key_bits=400_000) as network:
        state, backup = network.bundles / "h" / "state", network.bundles / "backup"

        def restart(meanwhile):
            network.wait_for_key(400_000)
            network.processes.stop("h.node", how=signal.SIGKILL)
            meanwhile()
            network.start_site("h", "node")
            network.wait_for_key(400_000)

        restart(lambda: shutil.copytree(state, backup))
        put(network, "its")
        restart(lambda: (shutil.rmtree(state), shutil.copytree(backup, state)))
        assert network.link_status("h", "d1")["discarded_bits"] >= 8 * 20_000
        assert "restored backup" in network.processes.log("h.node").read_text()
        put(network, "its")


def test_a_second_card_from_one_bundle_is_refused_until_the_site_is_replaced(make_topology, launch):
    topology = make_topology("h-d1 h-d2")
    topology["buckets"] = {"bulk": "computational"}
    for link in topology["link"]:
        link["fibre"] = False
    with launch(topology, start=False) as network:
        site, spare_card = network.bundles / "h", network.bundles / "spare"
        shutil.copytree(site, spare_card)
        network.start(key_bits=1)
        put(network, "bulk")
        assert not any((site / "seeds").iterdir())

        def swap_cards():
            network.stop_site("h")
            site.rename(network.bundles / "swap")
            spare_card.rename(site)
            (network.bundles / "swap").rename(spare_card)
            network.start_site("h")

        swap_cards()
        wait_for_problem(network, "h", "d1", "another unit has enrolled")

        assert len(reprovision(network, replace=["h"])["seeded"]) == 2
        network.wait_for_key(1)
        swap_cards()
        wait_for_problem(network, "h", "d2", "d2 has seed 2 and its peer seed 1")


def test_adding_and_retiring_a_site_leaves_the_other_links_alone(make_topology, launch):
    larger = make_topology("h-d1 h-d2 h-d3")
    smaller = larger | {
        "site": [s for s in larger["site"] if s["name"] != "d1"],
        "link": larger["link"][1:],
    }
    with launch(smaller, start=False) as network:
        path = network.bundles.parent / "topology.toml"
        untouched = {file: file.read_bytes() for file in network.bundles.glob("*/seeds/*")}
        before = network.sites

        path.write_text(tomli_w.dumps(larger))
        with pytest.raises(Exception, match="raise `generation`"):
            reprovision(network)
        path.write_text(tomli_w.dumps(larger | {"generation": 2}))
        plan = reprovision(network)
        assert plan["seeded"] == [["h", "d1"]]
        sites = {site["name"]: site for site in plan["sites"]}
        assert sites["h"]["tunnels"][1:] == before["h"]["tunnels"]
        assert [sites[name]["number"] for name in before] == [s["number"] for s in before.values()]

        path.write_text(tomli_w.dumps(smaller | {"generation": 3}))
        assert reprovision(network)["seeded"] == []
        assert all(file.read_bytes() == content for file, content in untouched.items())
        assert reprovision(network, reseed=[["d2", "h"]])["seeded"] == [["h", "d2"]]
        for file in network.bundles.rglob("*"):
            assert file.stat().st_mode & 0o077 == 0, file


def test_edited_secrets_are_kept_or_refused_by_name(tmp_path, make_topology):
    (tmp_path / "topology.toml").write_text(tomli_w.dumps(make_topology("h-d1 h-d2")))
    provision(tmp_path / "topology.toml", tmp_path)
    secrets = tmp_path / "secrets.toml"
    text = secrets.read_text()

    def provisioned(saved):
        secrets.write_bytes(saved)
        provision(tmp_path / "topology.toml", tmp_path)
        return secrets.read_text()

    assert provisioned(text.replace("\n", "\r\n").encode("utf-8-sig")) == text
    for saved, reason in [
        (text.encode("utf-16"), " is not UTF-8"),
        (text.replace('"', "", 1).encode(), ": .* line 2"),
    ]:
        with pytest.raises(ArchistarError, match=f"secrets.toml{reason}"):
            provisioned(saved)
        assert secrets.read_bytes() == saved


def test_a_link_keeps_the_distillation_settings_that_it_does_not_name(tmp_path, make_topology):
    topology = make_topology("h-d1 h-d2", distillation={"epsilon": 1e-15, "block_bits": 20_000})
    topology["link"][0]["settings"] = {"distillation": {"block_bits": 30_000}}
    (tmp_path / "topology.toml").write_text(tomli_w.dumps(topology))
    provision(tmp_path / "topology.toml", tmp_path)
    links = tomllib.loads((tmp_path / "h" / "node.toml").read_text())["link"]
    tables = [link["settings"]["distillation"] for link in links]
    assert [(it["epsilon"], it["block_bits"]) for it in tables] == [
        (1e-15, 30_000),
        (1e-15, 20_000),
    ]
