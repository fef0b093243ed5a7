"""`archistar provision` with an appliances.toml beside the topology."""

import codecs
import json
import subprocess
import tomllib

import pytest
import tomli_w
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from archistar.cards import appliances
from archistar.errors import ArchistarError

KEY = Ed25519PrivateKey.generate().public_key()
KEY = KEY.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
TOPOLOGY = """
generation = 1
threshold = 2
site = [
    { name = "hospital", role = "hospital", host = "198.51.100.1", inside_host = "192.0.2.10" },
    { name = "north", role = "data-centre", host = "198.51.100.2" },
    { name = "south", role = "data-centre", host = "198.51.100.3" },
]
link = [{ ends = ["north", "hospital"] }, { ends = ["south", "hospital"] }]
ipsec = [{ ends = ["hospital", "north"], networks = [["10.1.0.0/16"], ["10.2.0.0/16"]] }]
"""
SETTINGS = {
    "address": "192.0.2.10/24",
    "router": "192.0.2.1",
    "ssh_keys": [f"{KEY} Zoë's laptop"],
    "administrators": ["192.0.2.8/29"],
    "clients": ["192.0.2.0/24", "2001:db8::/32"],
    "time_servers": ["192.0.2.2"],
    "syslog": "192.0.2.3:601",
}


def save(folder, topology=TOPOLOGY, site="hospital", **changes):
    table = {key: value for key, value in (SETTINGS | changes).items() if value is not None}
    (folder / "topology.toml").write_text(topology)
    (folder / "appliances.toml").write_text(tomli_w.dumps({site: table}))
    return folder / "appliances.toml", folder / "topology.toml"


def provision(folder, *options):
    command = ["archistar", "provision", "topology.toml", "--out", "sites", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_bundle_gets_its_units_files(tmp_path):
    save(tmp_path)
    assert provision(tmp_path).stderr == ""
    site, known_hosts = tmp_path / "sites/hospital", tmp_path / "sites/known_hosts"
    files = {path.name: path.read_text() for path in (site / "appliance").iterdir()}
    s3 = tomllib.loads((site / "gateway.toml").read_text())["listen"]
    port = s3.rpartition(":")[2]
    rules = [rule for rule in files["site.nft"].splitlines() if " tcp " in rule]
    assert [rule.partition('input iifname "eth0" ')[2] for rule in rules] == [
        "tcp dport 7400 accept",
        "ip saddr 192.0.2.8/29 tcp dport 22 accept",
        f"ip saddr 192.0.2.0/24 tcp dport {port} accept",
        f"ip6 saddr 2001:db8::/32 tcp dport {port} accept",
    ]
    assert "Destination=10.2.0.0/16\nType=unreachable" in files["10-main.network"]
    assert 'target="192.0.2.3" port="601"' in files["rsyslog.conf"]
    assert f"http://{s3}/_health" in files["health"]
    assert not (tmp_path / "sites/north/appliance").exists()
    subprocess.run(["archistar-qkd", "check", "--config", site / "node.toml"], check=True)

    first = known_hosts.read_text()
    assert first.startswith("hospital,192.0.2.10 ssh-ed25519 ")
    save(tmp_path, syslog=None)
    provision(tmp_path)
    assert known_hosts.read_text() == first
    assert not (site / "appliance/rsyslog.conf").exists()

    # A replacement keeps the MAC address, and not the key that a thief may hold.
    printed = json.loads(provision(tmp_path, "--replace", "hospital", "--json").stdout)
    shown = printed["sites"][0]
    assert printed.keys() == {"sites", "new_certificates"}
    assert shown.keys() == {"name", "role", "folder", "new_seeds", "console", "warnings"}
    assert shown["folder"] == "sites/hospital" and shown["new_seeds"] > 0
    assert shown["warnings"] == []
    assert known_hosts.read_text() != first
    assert (site / "appliance/10-main.network").read_text() == files["10-main.network"]


def test_a_fault_stops_it_before_any_seed_is_made(tmp_path):
    save(tmp_path, site="hospitl")
    done = provision(tmp_path)
    assert done.returncode == 1
    assert "[hospitl] is no site; there are hospital, north, south" in done.stderr
    assert not (tmp_path / "sites").exists()


def test_a_unit_that_nobody_would_reach_gets_warnings(tmp_path):
    save(tmp_path, TOPOLOGY.replace("198.51.100.3", "127.0.0.1"), clients=None)
    sites = json.loads(provision(tmp_path, "--json").stdout)["sites"]
    assert [site["warnings"] for site in sites] == [
        [
            "no S3 client can reach its unit; set clients in appliances.toml",
            "its unit's links cannot use loopback; change the host of south",
        ],
        [],
        [],
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"address": "192.0.2.10"}, "network's length"),
        ({"address": None, "adress": "dhcp"}, "adress is unknown"),
        ({"router": "192.0.3.1"}, "not in the network"),
        ({"dns": [8]}, "in quotes"),
        ({"dns": ["fe80::1%x\ny"]}, "without a zone"),
        ({"clients": ["192.0.2.1/24"]}, "'192.0.2.1/24': write 192.0.2.0/24 .* or 192.0.2.1 "),
        ({"clients": ["192.0.2"]}, "clients = '192.0.2': value is not a valid"),
        ({"administrators": []}, "at least 1"),
        ({"ssh_keys": None}, "ssh_keys is missing"),
        ({"ssh_keys": ["id_ed25519.pub"]}, "line in a .pub file"),
        ({"ssh_keys": [f"{KEY} a\n{KEY} b"]}, "string of its own"),
        ({"mac": "01:00:5e:00:00:01"}, "unicast"),
        ({"syslog": 'host" file="x'}, "HOST:PORT"),
        ({"syslog": "192.0.2.3:65536"}, "HOST:PORT"),
        ({"time_servers": ["time.example.org"]}, "needs dns"),
        ({"time_ca": "absent.pem"}, "No such file"),
        ({"time_ca": "topology.toml"}, "no certificate"),
        ({"topology": TOPOLOGY.replace("198.51.100.2", "north.example.org")}, "needs dns"),
        ({"topology": TOPOLOGY.replace(', inside_host = "192.0.2.10"', "")}, "inside_host"),
        ({"address": "192.0.2.11/24"}, "inside_host is 192.0.2.10"),
    ],
)
def test_a_fault_is_named(tmp_path, changes, message):
    with pytest.raises(ArchistarError, match=message):
        appliances.read(*save(tmp_path, **changes))


def test_a_file_from_windows_means_the_same(tmp_path):
    path, topology = save(tmp_path, mac="02:00:5e:10:00:0a")
    clean = appliances.read(path, topology)
    save(tmp_path, mac="02-00-5E-10-00-0A", time_servers="192.0.2.2 ")
    path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    assert appliances.read(path, topology) == clean
