"""ML-DSA-65 signatures of images, each in a file beside its image."""

import hashlib
import json
import os
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA65PrivateKey, MLDSA65PublicKey

from .. import versions
from ..errors import ArchistarError
from ..files import read_small, write_private, write_public

DIGEST = "sha512"
_VERSION = 1
_CONTEXT = b"archistar image 1"
_PEM = serialization.Encoding.PEM


def default_key() -> Path:
    """Where the user's signing key is kept."""
    config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(config, "archistar", "image-key")


def public_half(key: Path) -> Path:
    """The file of a signing key's public key."""
    return key.with_name(f"{key.name}.pub")


def signature_of(image: Path) -> Path:
    """The file of an image's signature."""
    return image.with_name(f"{image.name}.sig")


def make_key(path: Path) -> None:
    """Writes a new signing key and its public key. It never replaces one."""
    for taken in filter(Path.exists, (path, public_half(path))):
        raise ArchistarError(f"{taken} exists already; leave out --new-key, or name another --key")
    key = MLDSA65PrivateKey.generate()
    private = key.private_bytes(
        _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    write_private(path, private.decode())
    public = key.public_key().public_bytes(_PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    public_half(path).write_bytes(public)


def sign(image: Path, key_file: Path) -> Path:
    """Signs an image, and returns the signature's file."""
    if not key_file.exists():
        raise ArchistarError(f"there is no signing key {key_file}; make one with --new-key")
    try:
        key = serialization.load_pem_private_key(read_small(key_file), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, MLDSA65PrivateKey):
        raise ArchistarError(f"{key_file} is not an unencrypted ML-DSA-65 private key in PEM")
    signature = key.sign(_digest(image), _CONTEXT)
    fields = {"version": _VERSION, "signature": signature.hex()}
    write_public(signature_of(image), json.dumps(fields) + "\n")
    return signature_of(image)


def verify(image: Path, key_file: Path) -> bytes:
    """Checks an image's signature, and returns the digest that it vouches for."""
    if not image.is_file():
        raise ArchistarError(f"there is no image file {image}")
    signature, key, digest = _read_signature(image), _read_public_key(key_file), _digest(image)
    try:
        key.verify(signature, digest, _CONTEXT)
    except InvalidSignature:
        raise ArchistarError(
            f"the signature of {image} does not verify with {key_file}: "
            "the image was changed, or signed with another key"
        ) from None
    return digest


def _read_signature(image: Path) -> bytes:
    path = signature_of(image)
    if not path.exists():
        raise ArchistarError(
            f"{image} has no signature: {path} is missing. Its builder runs `archistar sign`"
        )
    try:
        fields = json.loads(read_small(path))
        versions.check(path, fields["version"], _VERSION)
        return bytes.fromhex(fields["signature"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ArchistarError(f"{path} is not a signature from `archistar sign`") from None


def _read_public_key(path: Path) -> MLDSA65PublicKey:
    if not path.exists():
        raise ArchistarError(
            f"cannot check the signature: there is no key {path}. "
            "Name the public key of the image's builder with --key"
        )
    try:
        key = serialization.load_pem_public_key(read_small(path))
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, MLDSA65PublicKey):
        raise ArchistarError(f"cannot check the signature: {path} is no ML-DSA-65 public key")
    return key


def _digest(image: Path) -> bytes:
    with image.open("rb") as file:
        return hashlib.file_digest(file, DIGEST).digest()
