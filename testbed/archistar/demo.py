"""The demonstration: files travel from one hospital to another while a data centre is down."""

import filecmp
import json
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

from boto3.exceptions import Boto3Error
from botocore.exceptions import BotoCoreError, ClientError
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from . import ports, programs
from .errors import ArchistarError
from .files import draft, read_toml, write_private, write_toml
from .network import Network, claim
from .provision import sites_with
from .results import LinkResult, Results, Transfer

# More than a seed holds, so each link has distilled key of its own.
_FIRST_KEY_BITS = 200_000
_SERVING_KEY_BITS = 1_000_000


def run(files: Sequence[Path], buckets: Sequence[str], out: Path, console: Console) -> Results:
    """Stores `files` at the first hospital, stops a data centre, and reads them at the second."""
    files = files or [_sample_image()]
    _check_files(files)
    with _network(out, _FIRST_KEY_BITS, console, hospitals=2) as network:
        sender, receiver = (site["name"] for site in sites_with(network.plan, "hospital")[:2])
        stopped = sites_with(network.plan, "data-centre")[0]["name"]
        jobs = [(file, bucket) for bucket in buckets for file in files]

        uploads_s = []
        for file, bucket in jobs:
            with _step(f"store {file.name} in {bucket} at {sender}", console) as seconds:
                network.s3(sender).upload_file(str(file), bucket, file.name)
            uploads_s += seconds
        with _step(f"stop {stopped}", console):
            network.stop_site(stopped)

        transfers = []
        for (file, bucket), upload_s in zip(jobs, uploads_s, strict=True):
            with draft(out / "received" / file.name) as copy:
                with _step(f"read {file.name} from {bucket} at {receiver}", console) as seconds:
                    _download(network, receiver, bucket, file.name, copy)
                if not filecmp.cmp(file, copy, shallow=False):
                    raise ArchistarError(f"{file} came back changed")
            level, size = network.plan["buckets"][bucket], file.stat().st_size
            transfers.append(Transfer(file.name, size, bucket, level, upload_s, *seconds))

        links = map(LinkResult.of, network.plan["links"], network.link_statuses())
        return Results(network.plan, sender, receiver, stopped, transfers, list(links))


def serve(out: Path, console: Console) -> None:
    """Keeps the network up until this process is interrupted."""
    endpoints = out / "endpoints.json"
    with _network(out, _SERVING_KEY_BITS, console, hospitals=1) as network:
        try:
            write_private(endpoints, json.dumps(network.endpoints(), indent=2) + "\n")
            for site in sites_with(network.plan, "hospital"):
                console.print(f"The console of {site['name']}: http://{site['console']}")
            console.print(f"Serving until stopped. Addresses and credentials: {endpoints}")
            while True:
                time.sleep(0.25)
                for name in network.processes.reap():
                    console.print(f"{name} has stopped; see {network.processes.log(name)}")
        finally:
            endpoints.unlink(missing_ok=True)


@contextmanager
def _network(out: Path, key_bits: int, console: Console, hospitals: int) -> Iterator[Network]:
    with claim(out):
        # One that a killed run left behind would point at nothing.
        (out / "endpoints.json").unlink(missing_ok=True)
        with Network(topology := _place_topology(out), out) as network:
            if len(sites_with(network.plan, "hospital")) < hospitals:
                raise ArchistarError(f"{topology} has too few hospitals; this takes {hospitals}")
            what = f"distil key on {len(network.plan['links'])} emulated links"
            columns = TextColumn(what), BarColumn(), TimeElapsedColumn()
            with Progress(*columns, console=console) as progress:
                task = progress.add_task(what, total=1)
                network.start(key_bits, lambda done: progress.update(task, completed=done))
            yield network


def _place_topology(out: Path) -> Path:
    """The folder's own topology, or at first the built-in one, on ports that are free now."""
    path = out / "topology.toml"
    if path.exists():
        programs.run("archistar-qkd", "check", "--", path)
    else:
        write_private(path, resources.files(__package__).joinpath("demo.toml").read_text("utf-8"))
    topology = read_toml(path)
    ports.assign(topology)
    if topology != read_toml(path):
        write_toml(path, topology)
    return path


@contextmanager
def _step(what: str, console: Console) -> Iterator[list[float]]:
    """Shows a step while it runs. Afterwards, the list holds its duration."""
    start, seconds = time.monotonic(), list[float]()
    try:
        with console.status(console.render_str(what)):
            yield seconds
    except (Boto3Error, BotoCoreError, ClientError) as error:
        # boto3 wraps a failed upload's answer in advice that is no use here.
        raise ArchistarError(f"cannot {what}: {error.__context__ or error}") from None
    seconds.append(time.monotonic() - start)
    console.print(f"{what}: {seconds[0]:.1f} s")


def _download(network: Network, hospital: str, bucket: str, name: str, copy: Path) -> None:
    with copy.open("wb") as file:
        for chunk in (
            network.s3(hospital).get_object(Bucket=bucket, Key=name)["Body"].iter_chunks(1 << 20)
        ):
            file.write(chunk)


def _check_files(files: Sequence[Path]) -> None:
    for file in files:
        if not file.is_file():
            raise ArchistarError(f"{file} is not a file")
        file.open("rb").close()
    for name, count in Counter(file.name for file in files).items():
        if count > 1:
            raise ArchistarError(f"{count} files are called {name}; rename all but one")


def _sample_image() -> Path:
    """A real CT slice, which comes with pydicom."""
    return Path(str(resources.files("pydicom") / "data" / "test_files" / "CT_small.dcm"))
