"""Reads `appliances.toml`: what a site's unit must know beyond the topology."""

import re
from collections.abc import Iterator
from ipaddress import ip_address, ip_interface
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_ssh_public_key
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    IPvAnyAddress,
    IPvAnyInterface,
    IPvAnyNetwork,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from .. import versions
from ..errors import ArchistarError
from ..files import read_small, read_toml

FILE_NAME = "appliances.toml"
_SERVER = re.compile(r"(?:([a-z0-9][a-z0-9.-]*)|\[([0-9a-f:.]+)\])(?::([0-9]{1,5}))?", re.I | re.A)


class Server(NamedTuple):
    """A host, and its port unless that is the usual one."""

    host: str
    port: int | None


def _server(text: object) -> Server:
    match = _SERVER.fullmatch(text.strip()) if isinstance(text, str) else None
    if not match or not 0 < int(match[3] or 1) < 1 << 16:
        raise ValueError("write HOST or HOST:PORT, with an IPv6 address in brackets")
    return Server((match[1] or match[2]).lower(), int(match[3]) if match[3] else None)


def _ssh_key(line: str) -> str:
    line = line.strip()
    try:
        load_ssh_public_key(line.encode())
    except (ValueError, UnsupportedAlgorithm):
        raise ValueError("give the line in a .pub file, as in 'ssh-ed25519 AAAA… name'") from None
    if not line.isprintable():
        raise ValueError("give each key as a string of its own")
    return line


def _mac(text: str) -> str:
    text = text.strip().lower().replace("-", ":")
    if not re.fullmatch(r"[0-9a-f][02468ace](:[0-9a-f]{2}){5}", text) or not text.strip("0:"):
        raise ValueError("write a unicast address, as in 02:00:5e:10:00:01")
    return text


def _with_prefix(text: object) -> object:
    if not isinstance(text, str) or "/" not in text:
        raise ValueError("write the address with its network's length, as in 192.0.2.10/24")
    return text


def _text(value: object) -> str:
    # Pydantic would read a number as an address, and let an IPv6 zone carry any text.
    if not isinstance(value, str) or "%" in value:
        raise ValueError("write an address in quotes, without a zone")
    return value.strip()


def _without_host_bits(text: str) -> str:
    try:
        given = ip_interface(text)
    except ValueError:
        return text  # Pydantic refuses it next.
    if given.ip != given.network.network_address:
        raise ValueError(f"write {given.network} for the network, or {given.ip} for one machine")
    return text


def _pem_file(name: str, info: ValidationInfo) -> str:
    assert info.context, "the folder of the settings"
    try:
        return read_small(Path(info.context, name)).decode("utf-8-sig").replace("\r\n", "\n")
    except OSError as error:
        raise ValueError(error.strerror) from None


def _certificates(pem: str) -> str:
    try:
        x509.load_pem_x509_certificates(pem.encode())
    except ValueError:
        raise ValueError("that file holds no certificate in PEM form") from None
    return pem


def _private_key(pem: str) -> str:
    if "PRIVATE KEY-----" not in pem or "ENCRYPTED" in pem:
        raise ValueError("that file holds no unencrypted private key in PEM form")
    return pem


_Text = BeforeValidator(_text)
_OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
_Address = Annotated[IPvAnyAddress, _Text]
_Interface = Annotated[IPvAnyInterface, _Text, BeforeValidator(_with_prefix)]
_Network = Annotated[IPvAnyNetwork, BeforeValidator(_without_host_bits), _Text]
_Networks = Annotated[list[_Network], _OneOrMore]
_Server = Annotated[Server, PlainValidator(_server)]
_Certificates = Annotated[str, AfterValidator(_pem_file), AfterValidator(_certificates)]


class Appliance(BaseModel):
    """One site's table. A setting that names a file holds that file's text."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    address: _Interface | Literal["dhcp"]
    router: _Address | None = None
    dns: Annotated[list[_Address], _OneOrMore, Field(max_length=3)] = []
    mac: Annotated[str, AfterValidator(_mac)] | None = None
    ssh_keys: Annotated[
        list[Annotated[str, AfterValidator(_ssh_key)]], _OneOrMore, Field(min_length=1)
    ]
    administrators: Annotated[_Networks, Field(min_length=1)]
    clients: _Networks = []
    detectors: _Networks = []
    time_servers: Annotated[list[_Server], _OneOrMore, Field(min_length=1)]
    time_ca: _Certificates | None = None
    syslog: _Server | None = None
    syslog_ca: _Certificates | None = None
    s3_certificate: _Certificates | None = None
    s3_key: Annotated[str, AfterValidator(_pem_file), AfterValidator(_private_key)] | None = None
    fpga: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.router and (self.address == "dhcp" or self.router not in self.address.network):
            raise ValueError(f"the router {self.router} is not in the network of {self.address}")
        if (self.s3_certificate is None) != (self.s3_key is None):
            raise ValueError("s3_certificate and s3_key go together")
        if self.syslog_ca and not self.syslog:
            raise ValueError("syslog_ca needs syslog")
        for server in filter(None, [*self.time_servers, self.syslog]):
            self.check_reachable(server.host)
        return self

    def check_reachable(self, host: str) -> None:
        """Refuses a name that the unit could not look up."""
        try:
            ip_address(host)
        except ValueError:
            if not self.dns:
                raise ValueError(f"{host} is a name, so the unit needs dns") from None


def read(path: Path, topology: Path) -> dict[str, Appliance]:
    """The appliances by site, checked against the topology before anything is provisioned."""
    listed = _load(topology).get("site")
    if not isinstance(listed, list) or not all(isinstance(site, dict) for site in listed):
        raise ArchistarError(f"{topology} has no [[site]] tables")
    sites = {str(site.get("name")): site for site in listed}
    appliances = {}
    for name, table in _load(path).items():
        if name not in sites:
            raise ArchistarError(f"{path}: [{name}] is no site; there are {', '.join(sites)}")
        try:
            appliance = Appliance.model_validate(table, context=path.parent)
            for site in sites.keys() - {name}:
                appliance.check_reachable(sites[site].get("host", "::"))
            _check_inside_host(appliance, sites[name].get("inside_host", "127.0.0.1"))
        except ValueError as error:
            raise ArchistarError(f"{path}: [{name}]: {_reason(error)}") from None
        appliances[name] = appliance
    return appliances


def warnings(name: str, appliance: Appliance, topology: dict[str, Any]) -> Iterator[str]:
    """What would leave a site's unit useless once it has booted. The topology is a valid one."""
    sites = {site["name"]: site for site in topology["site"]}
    if sites[name]["role"] == "hospital" and not appliance.clients:
        yield f"no S3 client can reach its unit; set clients in {FILE_NAME}"
    linked = {end for link in topology["link"] if name in link["ends"] for end in link["ends"]}
    if local := sorted(site for site in linked if _is_loopback(sites[site]["host"])):
        yield f"its unit's links cannot use loopback; change the host of {', '.join(local)}"


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _check_inside_host(appliance: Appliance, inside_host: object) -> None:
    host = ip_address(str(inside_host))
    if host.is_loopback:
        is_reachable = not appliance.clients
    else:
        is_reachable = (
            host.is_unspecified or appliance.address == "dhcp" or host == appliance.address.ip
        )
    if not is_reachable:
        raise ValueError(f"the topology's inside_host is {host}; make it the unit's address")


def _load(path: Path) -> dict[str, Any]:
    document = read_toml(path)
    # A table of that name is a site's.
    if not isinstance(document.get("version"), dict):
        versions.check(path, document.pop("version", 1))
    return document


def _reason(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    # A misspelt key also makes the right one missing.
    first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    reason = first["msg"].removeprefix("Value error, ")
    if not first["loc"]:
        return reason
    key = first["loc"][0]
    if first["type"] == "extra_forbidden":
        return f"{key} is unknown; there are {', '.join(Appliance.model_fields)}"
    if first["type"] == "missing":
        return f"{key} is missing"
    # What stands in place of a key, or of its file's name, may be a private key.
    shown = "" if key in ("ssh_keys", "s3_key") else f" = {first['input']!r:.60}"
    return f"{key}{shown}: {reason}"
