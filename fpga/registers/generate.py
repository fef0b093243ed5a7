"""Writes the register files, the drivers' constants and the manual's page from `*.rdl`.

    python fpga/registers/generate.py

`docs/registers.md` says which parts of SystemRDL are understood. Any other is refused.
"""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import jinja2
from systemrdl.compiler import RDLCompiler
from systemrdl.component import Addrmap
from systemrdl.messages import RDLCompileError
from systemrdl.node import AddrmapNode, FieldNode, Node, RegNode
from systemrdl.udp import UDPDefinition

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WORD_BYTES = 4
MAP_BYTES = 1 << 16
DRIVERS = {"rs": "fpga/driver/src/registers.rs", "h": "firmware/include/detector/registers.h"}


class Kind(StrEnum):
    """What a field does. The value is its access in the manual."""

    CONSTANT = "constant"
    STATUS = "read"
    SETTING = "read, write"
    SECRET = "write; reads as 0"
    PULSE = "write 1 to act"
    FLAG = "read; write 1 to clear"
    WINDOW = "write"


# By software's access, hardware's access, and the properties that make the kind.
KINDS = {
    ("r", "na", ()): Kind.CONSTANT,
    ("r", "w", ()): Kind.STATUS,
    ("rw", "r", ()): Kind.SETTING,
    ("w", "r", ()): Kind.SECRET,
    ("w", "r", ("singlepulse",)): Kind.PULSE,
    ("rw", "r", ("hwset", "woclr")): Kind.FLAG,
    ("w", "r", ("external",)): Kind.WINDOW,
}
STORED = {Kind.SETTING, Kind.SECRET, Kind.PULSE, Kind.FLAG}
COMMON_PROPERTIES = {"desc", "sw", "hw", "reset", "swacc", "swmod", "hwclr"}


class Driver(UDPDefinition):
    """`driver = "rs";` or `"h"` names the file of constants that a map goes into."""

    name = "driver"
    valid_components = {Addrmap}  # noqa: RUF012
    valid_type = str


@dataclass(frozen=True)
class Field:
    name: str
    signal: str
    description: str
    kind: Kind
    low: int
    width: int
    reset: int
    clearable: bool

    @property
    def bits(self) -> str:
        return f"{self.low + self.width - 1}:{self.low}" if self.width > 1 else str(self.low)

    @property
    def stored(self) -> bool:
        return self.kind in STORED


@dataclass(frozen=True)
class Register:
    name: str
    description: str
    offset: int
    count: int | None
    fields: list[Field]
    writable: bool
    external: bool
    tells_reads: bool
    tells_writes: bool


@dataclass(frozen=True)
class Map:
    name: str
    title: str
    description: str
    driver: str
    registers: list[Register]


def require(condition: object, node: Node, rule: str) -> None:
    if not condition:
        node.env.msg.fatal(f"{node.get_path()}: {rule}", node.inst.inst_src_ref)


def prose(node: Node) -> str:
    return " ".join((node.get_property("desc") or "").split())


def read_field(node: FieldNode, register: RegNode) -> Field:
    traits = set(node.list_properties()) - COMMON_PROPERTIES
    traits |= {"external"} if register.external else set()
    key = node.get_property("sw").name, node.get_property("hw").name, tuple(sorted(traits))
    require(key in KINDS, node, f"{key} is no kind of field that docs/registers.md lists")
    kind, clearable = KINDS[key], bool(node.get_property("hwclr"))
    require(kind in STORED or not clearable, node, "hwclr needs a field that is stored")
    reset = node.get_property("reset")
    is_alone = len(register.fields()) == 1
    return Field(
        name=node.inst_name,
        signal=register.inst_name if is_alone else f"{register.inst_name}_{node.inst_name}",
        description=prose(node),
        kind=kind,
        low=node.low,
        width=node.width,
        reset=reset if isinstance(reset, int) else 0,
        clearable=clearable,
    )


def read_register(node: Node) -> Register:
    require(isinstance(node, RegNode), node, "a map holds only registers")
    assert isinstance(node, RegNode)
    require(node.size == WORD_BYTES, node, "a register has 32 bits")
    count, *more = node.array_dimensions or (None,)
    require(not more and node.array_stride in (None, WORD_BYTES), node, "an array is one dense row")
    require(node.raw_address_offset + node.total_size <= MAP_BYTES, node, "a map ends at 64 KiB")
    return Register(
        name=node.inst_name,
        description=prose(node),
        offset=node.raw_address_offset,
        count=count,
        fields=[read_field(field, node) for field in node.fields()],
        writable=node.has_sw_writable,
        external=node.external,
        tells_reads=any(field.get_property("swacc") for field in node.fields()),
        tells_writes=any(field.get_property("swmod") for field in node.fields()),
    )


def read_map(path: Path) -> Map:
    compiler = RDLCompiler()
    compiler.register_udp(Driver, soft=False)
    compiler.compile_file(str(path))
    top: AddrmapNode = compiler.elaborate().top
    driver = top.get_property("driver")
    require(driver in DRIVERS, top, f"set `driver` to one of {list(DRIVERS)}")
    registers = [read_register(node) for node in top.children()]
    return Map(top.inst_name, top.get_property("name"), prose(top), driver, registers)


def render(template: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(f"{template}.jinja").render(Kind=Kind, **values)


def outputs(descriptions: Iterable[Path]) -> dict[Path, str]:
    """The text of each generated file."""
    maps = [read_map(path) for path in sorted(descriptions)]
    files = {f"fpga/rtl/registers/{map.name}_regs.sv": render("sv", map=map) for map in maps}
    for language, path in DRIVERS.items():
        if driven := [map for map in maps if map.driver == language]:
            files[path] = render(language, maps=driven)
    files["docs/registers.md"] = render("md", maps=maps)
    return {ROOT / path: text for path, text in files.items()}


def main() -> None:
    try:
        files = outputs(HERE.glob("*.rdl"))
    except RDLCompileError:
        sys.exit("nothing was written")
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


if __name__ == "__main__":
    main()
