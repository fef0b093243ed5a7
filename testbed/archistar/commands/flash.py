"""`archistar flash` and `archistar sign`."""

import argparse
import json
import sys
from pathlib import Path

from rich.progress import DownloadColumn, Progress, TaskID, TransferSpeedColumn

from ..cards import bundle, signature, target, writing
from ..errors import ArchistarError
from . import Commands, add_command, terminal


def register(commands: Commands) -> None:
    """Adds the commands."""
    key = signature.default_key()
    flash = add_command(commands, "flash", "write the appliance's image and a site's bundle")
    flash.add_argument("image", type=Path, metavar="IMAGE", help="with IMAGE.sig beside it")
    flash.add_argument("target", type=Path, metavar="TARGET", help="a card's device, or a file")
    flash.add_argument(
        "--site", type=Path, required=True, metavar="FILE", help="a site's folder, or a tar of it"
    )
    flash.add_argument(
        "--key",
        type=Path,
        default=signature.public_half(key),
        metavar="FILE",
        help="the builder's public key (default: %(default)s)",
    )
    flash.add_argument("--yes", action="store_true", help="overwrite TARGET without asking")
    flash.set_defaults(run=_flash)

    sign = add_command(commands, "sign", "sign an image that you have built")
    sign.add_argument(
        "image", type=Path, nargs="?", metavar="IMAGE", help="it gets IMAGE.sig beside it"
    )
    sign.add_argument(
        "--key", type=Path, default=key, metavar="FILE", help="the key (default: %(default)s)"
    )
    sign.add_argument("--new-key", action="store_true", help="first make the key, and FILE.pub")
    sign.set_defaults(run=_sign)


def _flash(arguments: argparse.Namespace) -> None:
    image: Path = arguments.image
    digest = signature.verify(image, arguments.key)
    partition = bundle.find_partition(image)
    packed = bundle.pack(arguments.site, len(partition))
    card = target.inspect(arguments.target, image)
    print(f"The signature is good. The target is {card.description}", file=sys.stderr)
    if card.path.exists() and not arguments.yes:
        _confirm(card.path)

    size = image.stat().st_size
    columns = (*Progress.get_default_columns(), DownloadColumn(), TransferSpeedColumn())
    with Progress(*columns, console=terminal(stderr=True)) as bars:
        steps: dict[str, TaskID] = {}

        def advance(step: str, done_bytes: int) -> None:
            if step not in steps:
                steps[step] = bars.add_task(step, total=size)
            bars.advance(steps[step], done_bytes)

        writing.write(writing.Contents(image, digest, packed, partition.start), card, advance)
    if arguments.json:
        print(json.dumps({"target": str(card.path), "bytes": size, "sha512": digest.hex()}))
    else:
        print(f"{card.path} is ready. It holds the site's secrets: carry it there by hand.")


def _confirm(path: Path) -> None:
    print(f"All that is on {path} will be lost. Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline(100).strip().lower() not in ("y", "yes"):
        raise ArchistarError("nothing was written; answer yes, or give --yes")


def _make_key(arguments: argparse.Namespace) -> None:
    if not arguments.new_key:
        raise ArchistarError("name an IMAGE to sign, or give --new-key to make only a key")
    signature.make_key(arguments.key)
    public = signature.public_half(arguments.key)
    if arguments.json:
        print(json.dumps({"public_key": str(public)}))
    else:
        print(f"Wrote {arguments.key} and its public key, {public}")


def _sign(arguments: argparse.Namespace) -> None:
    if arguments.image is None:
        _make_key(arguments)
        return
    bundle.find_partition(arguments.image)
    if arguments.new_key:
        signature.make_key(arguments.key)
    written = signature.sign(arguments.image, arguments.key)
    public = signature.public_half(arguments.key)
    if arguments.json:
        print(json.dumps({"signature": str(written), "public_key": str(public)}))
    else:
        print(f"Wrote {written}. Those who flash the image need the public key, {public}")
