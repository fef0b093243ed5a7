"""`archistar demo`."""

import argparse
import dataclasses
import json
from pathlib import Path

from rich.table import Column, Table

from ..errors import ArchistarError
from . import Commands, add_command, terminal


def register(commands: Commands) -> None:
    """Adds the command."""
    sub = add_command(
        commands, "demo", "send files between two hospitals", "folder for the network and results"
    )
    sub.add_argument("files", nargs="*", type=Path, metavar="FILE", help="default: a DICOM image")
    sub.add_argument(
        "--bucket", action="append", choices=["its", "bulk"], help="default: bulk; may be repeated"
    )
    sub.add_argument("--serve", action="store_true", help="keep the network up until stopped")
    sub.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    from .. import demo

    if arguments.serve:
        if arguments.files or arguments.bucket or arguments.json:
            raise ArchistarError("--serve takes no FILE, --bucket or --json; use an S3 client")
        try:
            demo.serve(arguments.out, terminal(stderr=True))
        except KeyboardInterrupt:
            return
    from .. import report
    from ..results import LINK_COLUMNS

    buckets = list(dict.fromkeys(arguments.bucket or ["bulk"]))
    results = demo.run(arguments.files, buckets, arguments.out, terminal(stderr=True))
    page = arguments.out.resolve() / "report.html"
    report.write(results, page)
    if arguments.json:
        fields = dataclasses.asdict(results)
        del fields["plan"]  # It is internal, and what is printed here is promised.
        print(json.dumps({"report": str(page), **fields}))
        return
    table = Table(LINK_COLUMNS[0], *(Column(name, justify="right") for name in LINK_COLUMNS[1:]))
    for link in results.links:
        table.add_row(*link.cells())
    console = terminal()
    console.print(table)
    console.print(f"Level of the links: {'; '.join({link.assurance for link in results.links})}")
    console.print(f"Received unchanged: {page.parent / 'received'}\nReport: {page}")
