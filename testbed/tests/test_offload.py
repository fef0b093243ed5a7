"""Offload as its users meet it: from the command line, on live links, and as a Helm chart."""

import contextlib
import json
import os
import random
import re
import shutil
import socket
import subprocess
import threading
import tomllib
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import tomli_w
import yaml

from archistar import programs
from archistar.errors import ArchistarError
from archistar.provision import offload_config, provision

ROOT = Path(__file__).parents[2]
CHART = ROOT / "qkd/offload/chart"

needs_helm = pytest.mark.skipif(
    not (shutil.which("helm") or os.environ.get("CI")), reason="needs helm"
)


class Liar(BaseHTTPRequestHandler):
    """Says that each frame's first bit is its only wrong one."""

    def do_POST(self):
        frames = self.rfile.read(int(self.headers["Content-Length"]))[0]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(bytes([frames]) + b"\1\1\0" * frames)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def liar():
    with ThreadingHTTPServer(("127.0.0.1", 0), Liar) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextlib.contextmanager
def service(*options):
    """Runs the service, and gives its URLs by the words that announce them."""
    command = [programs.find("archistar-offload"), "serve", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            urls = {}
            for line in process.stderr:
                urls.update(re.findall(r"(admin|serving) at (\S+)", line))
                if "serving" in urls:
                    break
            yield urls
        finally:
            process.kill()


def metrics(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"{url}/metrics"
    ) as page:
        samples = re.findall(r"^archistar_offload_(\S+) (\S+)$", page.read().decode(), re.M)
    return {name: float(value) for name, value in samples}


def test_distill_gives_the_same_key_with_any_servers_or_none(tmp_path, liar):
    programs.run(
        "archistar", "emulate", f"--out={tmp_path}", "--seconds=4", "--loss-db=1", "--seed=1"
    )
    (tmp_path / "dice").write_bytes(random.Random(1).randbytes(1 << 22))

    def distill(*urls):
        options = [f"--out={tmp_path}", f"--replay={tmp_path / 'dice'}", "--json"]
        options += [f"--offload={url}" for url in urls]
        recordings = [tmp_path / "alice.csv", tmp_path / "bob.csv"]
        report = json.loads(programs.run("archistar-qkd", "distill", *recordings, *options))
        return report.pop("offload"), (report, (tmp_path / "bob.key").read_bytes())

    _, local = distill()
    with service("--listen=127.0.0.1:0") as urls:
        status, outcome = distill(liar, urls["serving"] + "/")
        assert outcome == local
        assert metrics(urls["serving"])["frames_total"] >= status["offloaded_frames"] > 0
        benched = [server["url"] for server in status["servers"] if server["benched"]]
        assert benched == [liar]

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        status, outcome = distill(f"http://127.0.0.1:{deaf.getsockname()[1]}")
    assert outcome == local
    assert status["local_frames"] > status["offloaded_frames"] == 0

    for url in ["127.0.0.1:1", "ftp://127.0.0.1:1", "http://127.0.0.1:99999", "http://", ""]:
        with pytest.raises(ArchistarError, match="URL is http://HOST:PORT"):
            distill(url)


@pytest.fixture
def topology(make_topology, liar):
    """A hospital that decodes on its link to d1, and not on that to d2."""
    topology = make_topology("d1-h h-d2")
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"https://127.0.0.1:{free.getsockname()[1]}"
    topology["offload"] = [
        {"name": "cloud", "url": url, "admin": "127.0.0.1:0"},
        {"name": "liar", "url": liar},
    ]
    offload = {"decode": ["liar", "cloud"], "timeout_ms": 60_000, "quota": {"share": 2}}
    topology["site"][2]["offload"] = offload
    return topology


def test_a_live_link_offloads_as_a_tenant_and_names_the_liar(launch, topology):
    with (
        launch(topology, start=False) as network,
        service("--config", offload_config(network.bundles, "cloud")) as urls,
    ):
        link = network.plan["links"][0]
        network.start_emulator(link)
        for site in link["ends"]:
            network.start_site(site, "node")
        network.wait(lambda: network.link_status("h", "d1")["blocks"], "a block")
        network.processes.stop("d1.node")

        node = metrics(f"http://{network.sites['h']['admin']}")
        assert node['server_benched{server="liar"}'] == 1
        assert node['server_lies_total{server="liar"}'] == 1
        assert node['server_benched{server="cloud"}'] == 0
        served = metrics(urls["admin"])['tenant_jobs_total{tenant="h",kind="decode"}']
        assert served >= node["offloaded_frames_total"] > 0
        shown = programs.run("archistar-qkd", "status", "--config", network.config("h", "node"))
        assert "liar: 0 frames; benched: lied: it returned errors" in shown


def provide(folder, topology, **changes):
    (folder / "topology.toml").write_text(tomli_w.dumps(topology))
    return provision(folder / "topology.toml", folder, **changes)


def test_provisioning_keeps_tenants_and_their_certificates_in_step(tmp_path, topology):
    def tenants():
        return tomllib.loads(offload_config(tmp_path, "cloud").read_text())["tenants"]

    plan = provide(tmp_path, topology)
    assert plan["certified"] == ["cloud", "h"]
    assert [site["offloaded_links"] for site in plan["sites"]] == [None, None, ["d1"]]
    assert tenants()["h"]["share"] == 2
    assert provide(tmp_path, topology)["certified"] == []

    revoked = offload_config(tmp_path, "cloud").with_name("tls") / "crl.pem"
    empty = revoked.read_text()
    assert provide(tmp_path, topology, replace=["h"])["certified"] == ["h"]
    assert len(revoked.read_text()) > len(empty)

    del topology["site"][2]["offload"]
    provide(tmp_path, topology)
    assert tenants() == {}


def test_provisioning_names_the_folder_of_each_service_that_has_one(tmp_path, topology):
    tls = {"ca": "ca.pem"}
    topology["offload"].append({"name": "rented", "url": "https://127.0.0.1:1", "tls": tls})
    (tmp_path / "topology.toml").write_text(tomli_w.dumps(topology))
    shown = programs.run("archistar", "provision", tmp_path / "topology.toml", f"--out={tmp_path}")
    folders = sorted(str(config.parent) for config in tmp_path.glob("_offload/*/offload.toml"))
    assert re.findall(r"^(.*): offload service$", shown, re.M) == folders != []


@pytest.mark.parametrize(
    ("place", "change", "reason"),
    [
        (("link", 1), {"settings": {"distillation": {"decoder": "alice"}}}, "reverse reconcil"),
        (("site", 2), {"offload": {"decode": ["clod"]}}, 'no offload server is called "clod"'),
        (("site", 2), {"offload": {"timeout_ms": 0}}, "from 1 to 60000 ms"),
        (("site", 2), {"offload": {"quota": {"share": 0}}}, "nonzero"),
        (("offload", 0), {"name": "h"}, "or a site is called h"),
        (("offload", 0), {"url": "https://me:secret@127.0.0.1"}, "holds no login"),
        (("offload", 1), {"tls": {"ca": "ca.pem"}}, "does not use TLS"),
    ],
)
def test_a_faulty_topology_names_its_line(tmp_path, topology, place, change, reason):
    topology[place[0]][place[1]] |= change
    with pytest.raises(ArchistarError, match=rf"topology.toml:\d+: .*{reason}"):
        provide(tmp_path, topology)
    assert [path.name for path in tmp_path.iterdir()] == ["topology.toml"]


def test_a_node_refuses_reverse_reconciliation_too(tmp_path, topology):
    provide(tmp_path, topology)
    path = tmp_path / "h/node.toml"
    path.write_text(path.read_text().replace('decoder = "bob"', 'decoder = "alice"'))
    with pytest.raises(ArchistarError, match=r"node.toml:\d+: .*reverse reconciliation"):
        programs.run("archistar-qkd", "check", "--config", path)


def test_the_image_is_built_from_every_member_of_the_workspace():
    members = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["members"]
    admitted = re.findall(r"^!(.*)", (CHART.parent / "Dockerfile.dockerignore").read_text(), re.M)
    assert {member.removesuffix("/*") for member in members} <= set(admitted)


def render(*settings):
    command = ["helm", "template", CHART, *(f"--set={setting}" for setting in settings)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@needs_helm
def test_the_chart_refuses_a_misspelt_setting():
    # Passed over, the first would leave the service on plain HTTP and open to all.
    typos = ["tls.secretname", "tenant", "nats.URL", "image.tags", "service.typ", "autoscaling.on"]
    refusal = render(*(f"{typo}=x" for typo in typos))
    assert refusal.returncode != 0
    for typo in typos:
        assert f"'{typo.split('.')[-1]}' not allowed" in refusal.stderr


@needs_helm
def test_the_chart_replaces_pods_only_for_what_they_do_not_reload():
    def checksum(*settings):
        return re.search(r"checksum/settings: (\w+)", render("tls.secretName=t", *settings).stdout)[
            1
        ]

    assert checksum("tenants.lab.share=2") == checksum() != checksum("operator=North")


@needs_helm
@pytest.mark.parametrize(
    ("values", "components"),
    [
        ({}, ["server"]),
        (
            {
                "tls": {"secretName": "tls"},
                "nats": {"url": "nats://nats:4222", "tokenSecretName": "token"},
                "tenants": {"St. Anna": {"share": 2, "rate_bps": 5_000_000_000}, "lab": {}},
            },
            ["server", "worker"],
        ),
    ],
)
def test_the_chart_scales_pods_whose_configuration_the_service_takes(tmp_path, values, components):
    def helm(verb, *options):
        command = ["helm", verb, CHART, f"--values={tmp_path / 'values.json'}", *options]
        return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout

    (tmp_path / "values.json").write_text(json.dumps(values))
    helm("lint", "--strict")
    objects = {}
    for manifest in filter(None, yaml.safe_load_all(helm("template", "--name-template=my"))):
        objects.setdefault(manifest["kind"], []).append(manifest)

    scaled = [it["spec"]["scaleTargetRef"]["name"] for it in objects["HorizontalPodAutoscaler"]]
    assert scaled == [it["metadata"]["name"] for it in objects["Deployment"]]
    assert scaled == [f"my-offload-{component}" for component in components]

    config = tmp_path / "offload.toml"
    config.write_text(objects["ConfigMap"][0]["data"]["offload.toml"])
    programs.run("archistar-offload", "check", "--config", config)
    assert tomllib.loads(config.read_text()).get("tenants") == values.get("tenants")
    for deployment in objects["Deployment"]:
        pod = deployment["spec"]["template"]["spec"]
        (container,) = pod["containers"]
        programs.run("archistar-offload", *container["args"], "--help")
        assert [it["name"] for it in container["volumeMounts"]] == [
            it["name"] for it in pod["volumes"]
        ]
