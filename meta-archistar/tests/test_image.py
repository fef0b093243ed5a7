"""The reference image on QEMU, through a unit's life. The tests build on each other, in order.

`make image-test` builds what they need, and runs them.
"""

import json
import random
import runpy
import shutil
import socket
import ssl
import subprocess
import tarfile
import threading
import time
import tomllib
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace

import pytest
import tomli_w
from board import ADMINISTRATOR, BOARD, CARD_BYTES, OTHERS, PATIENCE_S, Board, own_network, run
from botocore.exceptions import ClientError, ConnectionClosedError

from archistar.network import Network
from archistar.provision import offload_config

pytestmark = pytest.mark.slow

LAYER = Path(__file__).resolve().parents[1]
STORES = {"dc-1": 7500, "dc-2": 7600, "dc-3": 7700}
OFFLOAD_PORT, SYSLOG_PORT = 7900, 6514
KEY_BITS = 100_000
OBJECTS = {"its": random.Random(1).randbytes(2000), "bulk": random.Random(2).randbytes(4 << 20)}
TOPOLOGY = {
    "generation": 1,
    "threshold": 2,
    "buckets": {"its": "its", "bulk": "computational"},
    "settings": {"fill_bits": 200_000, "capacity_bits": 2_000_000, "key_wait_s": 300},
    "offload": [{"name": "cloud", "url": f"https://{OTHERS}:{OFFLOAD_PORT}"}],
    "site": [
        {
            **{"name": "board", "role": "hospital", "host": BOARD, "inside_host": BOARD},
            "offload": {"decode": ["cloud"], "timeout_ms": 60_000},
        },
        {"name": "far", "role": "hospital", "host": OTHERS, "port": 7800},
        *(
            {"name": name, "role": "data-centre", "host": OTHERS, "port": port}
            for name, port in STORES.items()
        ),
    ],
    "link": [{"ends": [store, hospital]} for hospital in ("board", "far") for store in STORES],
    "ipsec": [{"ends": ["board", "dc-1"], "networks": [["10.1.0.0/16"], ["10.2.0.0/16"]]}],
}


def make_certificate(folder, name, address):
    key, certificate = folder / f"{name}.key", folder / f"{name}.pem"
    subject = ["-subj", f"/CN={address}", "-addext", f"subjectAltName=IP:{address}"]
    algorithm = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc"]
    run("openssl", "req", "-x509", *algorithm, *subject, "-keyout", key, "-out", certificate)
    return certificate, key


def listen_for_syslog(certificate, key):
    """Returns the bytes that arrive, which go on growing."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server, received = socket.create_server((OTHERS, SYSLOG_PORT)), bytearray()

    def receive(connection):
        with suppress(OSError), context.wrap_socket(connection, server_side=True) as stream:
            while data := stream.recv(1 << 16):
                received.extend(data)

    def accept():
        while True:
            threading.Thread(target=receive, args=server.accept()[:1], daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    return received


class World(SimpleNamespace):
    """The builder's, the administrator's and the other sites' side of things."""

    def build(self, version, keys="keys", files=()):
        """A release, with `files` laid over its root."""
        out, extra = self.folder / version, self.folder / f"{version}.files"
        extra.mkdir()
        for name, text in {"etc/version": version, **dict(files)}.items():
            (extra / name).parent.mkdir(parents=True, exist_ok=True)
            (extra / name).write_text(text)
        run(LAYER / "scripts/make-keys", self.folder / keys)
        run(LAYER / "reference/slot", out, self.folder / keys, extra)
        return out

    def provision(self, *options):
        (self.folder / "appliances.toml").write_text(tomli_w.dumps({"board": self.settings}))
        run("archistar", "provision", "topology.toml", "--out=sites", *options, cwd=self.folder)
        # No strongSwan runs at the tunnel's far end.
        far_end = self.network.config("dc-1", "node")
        config = tomllib.loads(far_end.read_text())
        far_end.write_text(tomli_w.dumps(config | {"ipsec": []}))

    def unbox(self, name):
        """A new board, with a freshly flashed card."""
        site = self.network.bundles / "board"
        tags = [link["tags"][1] for link in self.network.plan["links"] if "board" in link["ends"]]
        addresses = [":22", ":7400", self.network.sites["board"]["s3"], *tags]
        ssh = ["-i", self.folder / "admin", "-o", "IdentitiesOnly=yes", "-o", "IdentityAgent=none"]
        ssh += ["-o", f"UserKnownHostsFile={self.network.bundles}/known_hosts"]
        board = Board(
            self.folder / name,
            loader=self.release / "u-boot.elf",
            inward=[address.rpartition(":")[2] for address in addresses],
            outward=[*STORES.values(), OFFLOAD_PORT, SYSLOG_PORT],
            ssh_options=ssh,
        )
        options = [f"--site={site}", f"--key={self.folder}/keys/image-key.pub"]
        run("archistar", "flash", self.release / "archistar.img", board.card, *options)
        shutil.rmtree(site / "seeds")
        self.boards.append(board)
        return board

    def s3(self, board):
        """A client of the board's gateway, once that has started and reaches its stores."""
        # No NTP gets through QEMU's forwarded ports, and S3 wants the time within 15 minutes.
        board.sh(f"date -s @{int(time.time())}")
        board.wait(lambda: all(link["up"] for link in status(board)["links"]), "links", 5)
        client = self.network.s3("board")

        def answers():
            with suppress(ConnectionClosedError):
                try:
                    return client.list_buckets()
                except ClientError as error:
                    assert error.response["ResponseMetadata"]["HTTPStatusCode"] == 503, error

        board.wait(answers, "answer from the gateway", 5)
        return client

    def read_back(self, board):
        """The board's gateway serves what it stored at first."""
        got = self.s3(board).get_object(Bucket="its", Key="scan")["Body"].read()
        assert got == OBJECTS["its"]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    world = World(folder=folder, boards=[])
    world.release = world.build("first")
    world.partitions = runpy.run_path(str(LAYER / "reference/layout.py"))["partitions"](folder)
    run(LAYER / "reference/card", world.release)
    image_key = f"--key={folder}/keys/image-key"
    run("archistar", "sign", world.release / "archistar.img", image_key, "--new-key")
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "admin", "-f", folder / "admin")
    make_certificate(folder, "time", "127.0.0.1")
    world.settings = {
        "address": f"{BOARD}/24",
        "mac": "02:00:5e:10:00:01",
        "ssh_keys": [(folder / "admin.pub").read_text()],
        "administrators": [ADMINISTRATOR],
        "clients": [ADMINISTRATOR, OTHERS],
        "detectors": [ADMINISTRATOR],
        "time_servers": ["127.0.0.1"],
        "time_ca": "time.pem",
        "syslog": OTHERS,
        "syslog_ca": "syslog.pem",
    }
    (folder / "topology.toml").write_text(tomli_w.dumps(TOPOLOGY))
    with own_network(), Network(folder / "topology.toml", folder, {"board"}) as world.network:
        world.syslog = listen_for_syslog(*make_certificate(folder, "syslog", OTHERS))
        world.provision()
        config = offload_config(world.network.bundles, "cloud")
        world.network.processes.start("cloud", ["archistar-offload", "serve", "--config", config])
        world.network.start(KEY_BITS)
        try:
            yield world
        finally:
            for board in world.boards:
                board.hang_up()
                board.processes.stop_all()


@pytest.fixture(scope="module")
def board(world):
    board = world.unbox("board")
    assert b"seeds/dc-1.seed" in bundle_partition(world, board)
    board.boot()
    return board


@pytest.fixture(scope="module")
def update(world):
    return world.build("second") / "archistar.raucb"


def bundle_partition(world, board):
    partition = next(part for part in world.partitions if part.system_id == "0xda")
    return board.read_card(partition.start, partition.size)


def status(board):
    script = "curl --silent --fail --retry 100 --retry-delay 3 --retry-connrefused"
    return json.loads(board.sh(f"{script} $(sed 's/healthz/status/; q' /data/site/*/health)"))


def running(board):
    return board.sh(r"cat /etc/version; grep -o ' rauc.slot=.' /proc/cmdline").split()


def test_the_first_boot_moves_the_bundle_into_the_encrypted_partition(world, board):
    assert not any(bundle_partition(world, board))
    assert board.sh("cat /proc/sys/kernel/hostname /sys/class/net/eth0/address").split() == [
        "board",
        world.settings["mac"],
    ]
    secret = tomllib.loads(world.network.config("board", "gateway").read_text())["namespace_key"]
    assert secret in board.sh("cat /data/site/gateway.toml")
    start = world.partitions[-1].start
    assert int(board.sh("cat /sys/class/block/mmcblk0p9/size")) * 512 == CARD_BYTES - start
    data = board.read_card(start, CARD_BYTES)
    assert data.startswith(b"LUKS")
    assert secret.encode() not in data
    assert len(set(board.flash.read_bytes()[0xFC0000:][:64])) > 32, "the key is in the flash chip"


def test_the_root_is_verified_and_has_no_password(board):
    assert board.sh("dmsetup status root").endswith(" verity V")
    assert board.sh("findmnt -no OPTIONS /").startswith("ro,")
    assert {line.split(":")[1] for line in board.sh("cat /etc/shadow").splitlines()} <= {"*", "!*"}
    assert board.sh("cat /sys/class/watchdog/watchdog0/state") == "active"
    assert board.sh("systemctl --failed --no-legend") == ""


def test_it_carries_the_crates_licence_notices(board):
    assert "package_name: tokio" in board.sh("grep tokio /usr/share/archistar/NOTICE-crates.yaml")


def test_each_daemon_runs_confined_as_its_own_user(board):
    for daemon in ("node", "gateway", "ntp", "syslog", "ipsec"):
        unit = f"archistar-{daemon}"
        process = f"/proc/$(systemctl show --value -p MainPID {unit})"
        facts = board.sh(f"stat -c %U {process}; grep -E 'NoNewPrivs|Seccomp:' {process}/status")
        assert facts.split() == [unit, "NoNewPrivs:", "1", "Seccomp:", "2"]
    as_user = "setpriv --reuid archistar-{} --regid 65534 --clear-groups test -r {} || echo no"
    assert board.sh(as_user.format("gateway", "/data/site/gateway.toml")) == ""
    assert board.sh(as_user.format("gateway", "/data/node/storage.key")) == "no"
    assert board.sh(as_user.format("node", "/data/site/gateway.toml")) == "no"


def test_it_distils_key_with_offload(world, board):
    board.wait(lambda: all(has_key(link) for link in status(board)["links"]), "key", 10)
    offload = status(board)["offload"]
    assert offload["offloaded_frames"] > 0
    # The server was never benched, so a frame was decoded here only to check its refusal.
    [server] = offload["servers"]
    assert (server["failures"], server["lies"]) == (0, 0), offload


def has_key(link):
    return min(link[direction]["stock_bits"] for direction in ("send", "receive")) >= KEY_BITS


def test_the_other_hospital_reads_its_uploads(world, board):
    client = world.s3(board)
    for bucket, body in OBJECTS.items():
        client.put_object(Bucket=bucket, Key="scan", Body=body)
        world.network.s3("far").get_waiter("object_exists").wait(Bucket=bucket, Key="scan")
        assert world.network.s3("far").get_object(Bucket=bucket, Key="scan")["Body"].read() == body


def test_the_console_is_reached_through_ssh(world, board):
    port = world.network.sites["board"]["console"].rpartition(":")[2]
    for near_port, host in enumerate(["127.0.0.1", "localhost"], 8001):
        board.forward(f"127.0.0.1:{near_port}:{host}:{port}")
        with closing(HTTPConnection("127.0.0.1", near_port, timeout=PATIENCE_S)) as console:
            console.request("GET", "/metrics/node")
            assert b"archistar_link_up" in console.getresponse().read()


def test_the_access_log_is_copied_off_the_card(world, board):
    copy = board.sh("archistar-proxy log show --after 0 --json --config /data/site/gateway.toml")
    operations = [entry["operation"] for entry in json.loads(copy)["entries"]]
    assert operations.count("PutObject") == len(OBJECTS)


def test_a_full_store_leaves_room_for_the_node(board):
    def as_user(daemon):
        return f"setpriv --reuid archistar-{daemon} --regid 65534 --clear-groups"

    # The gateway's access log cannot be written meanwhile, so this must not last.
    script = f"""{as_user("store")} fallocate --length 1G /data/store/full
        for daemon in store node; do
            {as_user("$daemon")} dd if=/dev/zero of=/data/$daemon/more bs=1M count=8 conv=fsync
            echo $?
        done
        stat --file-system --format '%c %b' /data
        rm /data/store/full /data/*/more"""
    store, node, inodes, blocks = map(int, board.sh(script).split())
    assert (store, node) == (1, 0)
    assert inodes >= blocks


def test_the_firewall_admits_each_network_to_its_own_ports(world, board):
    def answer(port, timeout_s):
        with socket.create_connection((BOARD, port), timeout_s, (OTHERS, 0)) as connection:
            connection.sendall(b"GET /_health HTTP/1.0\r\n\r\n")
            return connection.recv(4)

    assert answer(int(world.network.sites["board"]["s3"].rpartition(":")[2]), 300) == b"HTTP"
    with pytest.raises(TimeoutError):
        answer(22, 20)


def test_logs_reach_the_syslog_server(world, board):
    board.wait(lambda: b"archistar-qkd" in world.syslog, "line of the node's at the server")


def test_the_node_drives_strongswan(board):
    board.wait(lambda: "10.2.0.0/16" in board.sh("ip xfrm policy"), "guard of the tunnel", 5)
    assert "unreachable 10.2.0.0/16" in board.sh("ip route")


def test_time_is_authenticated(world, board):
    # UDP does not leave this QEMU, so the server runs on the board itself.
    for name in ("time.pem", "time.key"):
        board.send(f"cat >/tmp/{name}", world.folder / name)
    server = ["ntsservercert /tmp/time.pem", "ntsserverkey /tmp/time.key", "ntsprocesses 0"]
    server += ["local stratum 1", "allow 127.0.0.1", "pidfile /tmp/time.pid"]
    board.sh("cat >/tmp/time.conf", "\n".join([*server, "cmdport 0", "bindcmdaddress /", ""]))
    board.sh("systemd-run --unit time-server chronyd -n -x -u root -f /tmp/time.conf")
    board.wait(lambda: ":4460" in board.sh("ss -ltn"), "time server", 3)
    board.sh("systemctl restart archistar-ntp")
    board.wait(lambda: "^,*,127.0.0.1" in board.sh("chronyc -c sources || true"), "time", 5)
    assert board.sh("chronyc -c authdata").startswith("127.0.0.1,NTS,")
    board.sh("systemctl stop time-server")


def test_the_daemons_fit_into_the_boards_memory(board):
    script = """for unit in /sys/fs/cgroup/system.slice/*.service /sys/fs/cgroup/init.scope; do
        pid=$(head -n 1 $unit/cgroup.procs); [ -z "$pid" ] ||
        echo ${unit##*/} $(grep -E '^Vm(HWM|RSS)' /proc/$pid/status | tr -dc '0-9\\n'); done"""
    rows = [line.split() for line in board.sh(script).splitlines()]
    kib = {row[0]: (int(row[1]), int(row[2])) for row in rows if len(row) == 3}
    print(f"\n{'resident memory, MiB':32}{'peak':>6}{'now':>6}")
    for unit, (peak, now) in kib.items():
        print(f"{unit:32}{peak / 1024:6.1f}{now / 1024:6.1f}")
    print(board.sh("grep -E 'MemTotal|MemAvailable' /proc/meminfo"))
    assert sum(peak for peak, _ in kib.values()) < 400 << 10
    restarts = board.sh("systemctl show --value -p NRestarts archistar-node archistar-gateway")
    assert restarts.split() == ["0", "0"]


def test_a_newer_bundle_changes_the_settings_and_keeps_the_key(world, board):
    def send(site, without=None):
        with tarfile.open(world.folder / "bundle.tar", "w") as bundle:
            folder = world.network.bundles / site
            bundle.add(folder, ".", filter=lambda file: None if file.name == without else file)
        return board.send("archistar-site", world.folder / "bundle.tar")

    assert "no settings for an appliance" in send("far").stderr
    assert "lacks gateway.toml" in send("board", without="./gateway.toml").stderr
    world.settings["dns"] = ["10.0.2.53"]
    world.provision()
    assert send("board").returncode == 0
    assert board.sh("cat /etc/resolv.conf") == "nameserver 10.0.2.53"
    world.read_back(board)


def test_an_update_without_the_builders_signature_is_refused(world, board, update):
    # A bundle ends with its signature, and that signature's length.
    whole, unsigned = update.read_bytes(), world.folder / "unsigned.raucb"
    unsigned.write_bytes(whole[: -8 - int.from_bytes(whole[-8:], "big")] + bytes(8))
    strangers = world.build("stranger", keys="other-keys") / "archistar.raucb"
    for bundle in (unsigned, strangers):
        done = board.send("archistar-update", bundle)
        assert done.returncode == 1
        assert "signature" in (done.stdout + done.stderr).lower()
    assert board.sh("fw_printenv -n BOOT_ORDER") == "A"
    assert not any(board.read_card(world.partitions[5].start, 4096))


def test_a_power_cut_during_an_update_leaves_it_as_it_was(world, board, update):
    idle_root, image = world.partitions[5].start, update.with_name("root.img").read_bytes()
    floor_s = int(board.sh("/usr/libexec/archistar/time-floor save; sync; cat /data/time-floor"))
    with update.open("rb") as bundle:
        sender = subprocess.Popen(board.command("archistar-update"), stdin=bundle)
    board.wait(lambda: any(board.read_card(idle_root, 1 << 20)), "write to the idle slot", 0.02)
    board.power_off()
    sender.wait(PATIENCE_S)
    assert board.read_card(idle_root, len(image)) != image, "the cut came too late"

    board.boot()
    assert running(board) == ["first", "rauc.slot=A"]
    assert int(board.sh("date +%s")) > floor_s
    world.read_back(board)


def test_a_signed_update_installs(world, board, update):
    assert board.send("archistar-update", update).returncode == 0
    board.wait_until_up()
    assert running(board) == ["second", "rauc.slot=B"]
    assert board.sh("fw_printenv -n BOOT_B_LEFT") == "3"
    world.read_back(board)


def test_an_update_whose_daemon_fails_rolls_back(world, board):
    units = "usr/lib/systemd/system"
    faults = {
        f"{units}/archistar-node.service.d/fault.conf": "[Service]\nExecStart=\nExecStart=false\n",
        f"{units}/appliance-confirm.service.d/haste.conf": "[Service]\nEnvironment=PATIENCE_S=5\n",
    }
    broken = world.build("no-node", files=faults) / "archistar.raucb"
    assert board.send("archistar-update", broken).returncode == 0
    assert "this slot is given up" in board.wait_until_up()
    assert running(board) == ["second", "rauc.slot=B"]


def test_an_update_that_fails_verification_rolls_back_by_boot_count(world, board):
    slot = world.build("damaged")
    with (slot / "root.img").open("r+b") as root:
        root.write(b"x")
    for made in ("archistar.raucb", "packages.txt"):
        (slot / made).unlink()
    run(
        "rauc",
        "bundle",
        *signing(world),
        "--mksquashfs-args=-noD",
        slot,
        world.folder / "damaged.raucb",
    )
    assert board.send("archistar-update", world.folder / "damaged.raucb").returncode == 0
    news = board.wait_until_up()
    assert news.count("booting slot A") == news.count("data block 0 is corrupted") == 3
    assert running(board) == ["second", "rauc.slot=B"]
    world.read_back(board)


def signing(world):
    return [f"--{kind}={world.folder}/keys/update-{kind}.pem" for kind in ("cert", "key")]


def test_a_new_board_replaces_a_dead_one(world, board):
    board.power_off()
    world.provision("--replace=board")
    for store in STORES:
        world.network.processes.stop(f"{store}.store")
        world.network.start_site(store, "store")
    spare = world.unbox("spare")
    spare.boot()
    spare.wait(lambda: all(has_key(link) for link in status(spare)["links"]), "key", 10)
    world.read_back(spare)

    # The old card is of no use without its board.
    spare.power_off()
    board.card.replace(spare.card)
    spare.power_on()
    spare.expect("this card belongs to another board")
