"""A kernel's source, and its arguments as the struct in that source declares them."""

from __future__ import annotations

import re
import struct
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpulink.errors import DeviceError

LAUNCH = struct.Struct("qqQQqq")  # struct Launch of kernels/runtime/team.cuh
EXCHANGE_BYTES = 256  # The on-chip memory that kernels/runtime/gpu.cuh keeps for itself.

_ELEMENTS = {
    **{f"{kind}{bits}": np.dtype(f"{kind}{bits // 8}") for kind in "iu" for bits in (8, 16, 32, 64)},
    "char": np.dtype(np.uint8),
    "bool": np.dtype(np.bool_),
    "float": np.dtype(np.float32),
    "double": np.dtype(np.float64),
}
_SCALARS = {"i64": "q", "u64": "Q", "double": "d"}
_TEAM_ARRAY_MEMBERS = ("offset", "length", "is_on_chip")  # in the order of struct TeamArray
_FIELD = re.compile(r"^  (?:const )?(\w+)(?:<(\w+)>)?(\*?) (?:__restrict__ )?(\w+);", re.MULTILINE)
_INCLUDE = re.compile(r'^#include "(.+)".*$', re.MULTILINE)


@cache
def kernel_folder() -> Path:
    spec = find_spec("_gpulink_kernels")
    if spec is None or spec.origin is None:
        raise DeviceError("the kernels are not built: run `pip install .` in the gpulink checkout")
    return Path(spec.origin).parent


@cache
def _read(file: str) -> str:
    return (kernel_folder() / file).read_text(encoding="utf-8")


def _with_headers(text: str, seen: set[str]) -> str:
    def header(include: re.Match[str]) -> str:
        file = include[1]
        if file in seen or file == "runtime/host.h":
            return ""
        seen.add(file)
        return _with_headers(_read(file).replace("#pragma once", ""), seen)

    return _INCLUDE.sub(header, text)


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


class OnChip(NamedTuple):
    """The length of a kernel's `Movable` array that is to be on-chip. A plain number puts it in scratch."""

    length: int


class TeamArray(NamedTuple):
    """A field that is one of each team's working arrays. See kernels/runtime/team_arrays.cuh."""

    members: tuple[str, ...]
    element_bytes: int
    always_on_chip: bool


@dataclass(frozen=True, eq=False)
class Kernel:
    name: str
    text: str
    struct_name: str
    fields: tuple[str, ...]  # A field that is a struct counts as its members, such as `graph.start`.
    structs: dict[str, dict[str, str]]  # For each such field, outer ones first: {member: its full name}.
    team_arrays: dict[str, TeamArray]
    arrays: dict[str, np.dtype[Any] | None]  # A pointer to a struct has None, and takes any array.
    layout: struct.Struct

    def source(self) -> str:
        """Return the source with its headers inlined, since CuPy's compile cache does not see headers."""
        return _with_headers(self.text, set())

    def unpack_structs(self, arguments: dict[str, Any]) -> None:
        """Replace each struct among the arguments by its members, which are read as attributes.

        None stands for a struct of null pointers.
        """
        for field, members in self.structs.items():
            if field in arguments:
                value = arguments.pop(field)
                for member, full_name in members.items():
                    arguments[full_name] = None if value is None else getattr(value, member)

    def lay_out(self, arguments: dict[str, Any]) -> tuple[int, int]:
        """Replace the length of each team array among the arguments by its place in the team's memory.

        Return the bytes of scratch and of on-chip memory that each team needs.
        """
        if not self.team_arrays:
            return 0, 0
        if missing := self.team_arrays.keys() - arguments.keys():
            raise TypeError(f"{self.name}: missing the lengths of {sorted(missing)}")
        places, totals = _place_team_arrays(self, *map(arguments.pop, self.team_arrays))
        arguments.update(places)
        return totals

    def check(self, arguments: dict[str, Any], array_type: type[Any]) -> None:
        """Raise if an argument is missing or has the wrong type or stride, which would corrupt memory."""
        if len(arguments) != len(self.fields) or not all(map(arguments.__contains__, self.fields)):
            raise TypeError(f"{self.name}: missing or unknown {sorted({*arguments} ^ {*self.fields})}")
        for field, dtype in self.arrays.items():
            array: Any = arguments[field]
            if array is None:
                continue
            if not isinstance(array, array_type):
                raise TypeError(f"{self.name}: {field} is a {type(array)}, not an array of this device")
            if (dtype is not None and array.dtype != dtype) or not array.flags.c_contiguous:
                raise TypeError(f"{self.name}: {field} must be contiguous {dtype}")

    def pack(self, arguments: dict[str, Any], address: Any) -> bytes:
        values = dict(arguments)
        for field in self.arrays:
            values[field] = 0 if values[field] is None else address(values[field])
        return self.layout.pack(*map(values.__getitem__, self.fields))


@lru_cache(maxsize=256)  # Small calls repeat their lengths, and would otherwise take a tenth longer.
def _place_team_arrays(kernel: Kernel, *lengths: int | OnChip) -> tuple[dict[str, int], tuple[int, int]]:
    """Return the members of every team array, and the total bytes of scratch and of on-chip memory."""
    used = [0, 0]
    places: dict[str, int] = {}
    for array, given in zip(kernel.team_arrays.values(), lengths, strict=True):
        on_chip = array.always_on_chip or isinstance(given, OnChip)
        length = int(given.length if isinstance(given, OnChip) else given)
        offset = round_up(used[on_chip], 16)
        used[on_chip] = offset + length * array.element_bytes
        places.update(zip(array.members, (offset, length, on_chip), strict=True))
    return places, (used[0], used[1])


@cache
def _kernel_files() -> dict[str, str]:
    """Map each kernel's name to its file. The names are distinct across the folders."""
    return {path.stem: f"{path.parent.name}/{path.name}" for path in kernel_folder().glob("*/*.cu")}


@cache
def load_kernel(name: str) -> Kernel:
    return parse_kernel(name, _read(_kernel_files()[name]))


def _size_of(element: str, text: str) -> int:
    """Return the bytes of a C++ type. A struct's size is read from the assertion that the compiler checks."""
    if element in _ELEMENTS:
        return _ELEMENTS[element].itemsize
    assertion = rf"^static_assert\(sizeof\({element}\) == (\d+)\);"
    sizes = set(re.findall(assertion, _with_headers(text, set()), re.MULTILINE))
    if len(sizes) != 1:
        raise TypeError(f"a team array of {element} needs one static_assert(sizeof({element}) == ...);")
    return int(sizes.pop())


def _declarations(struct_name: str, text: str) -> list[tuple[str, str, str, str]]:
    """Return the type, template argument, `*` and name of each field before the struct's first method.

    If the struct has a base, the base's fields come first.
    """
    definition = re.compile(rf"\nstruct {struct_name}(?: : (\w+))? {{(.*?)(?:TEAM_FN|\n}};)", re.DOTALL)
    ((base, body),) = definition.findall(text) or definition.findall(_with_headers(text, set()))
    return (_declarations(base, text) if base else []) + _FIELD.findall(body)


def parse_kernel(name: str, text: str) -> Kernel:
    (struct_name,) = re.findall(r"^KERNEL\((\w+)\)", text, re.MULTILINE)
    fields: list[tuple[str, str, str]] = []
    structs, team_arrays = {}, {}

    def add_field(element: str, parameter: str, pointer: str, field: str) -> None:
        if pointer or element in _SCALARS:
            fields.append((element, pointer, field))
        elif element in ("Scratch", "OnChip", "Movable"):
            members = tuple(f"{field}.{member}" for member in _TEAM_ARRAY_MEMBERS)
            team_arrays[field] = TeamArray(members, _size_of(parameter, text), element == "OnChip")
            fields.extend(("i64", "", member) for member in members)
        else:
            declarations = _declarations(element, text)
            structs[field] = {member: f"{field}.{member}" for *_, member in declarations}
            for member_element, member_parameter, member_pointer, member in declarations:
                add_field(member_element, member_parameter, member_pointer, structs[field][member])

    for declaration in _declarations(struct_name, text):
        add_field(*declaration)
    return Kernel(
        name,
        text,
        struct_name,
        fields=tuple(field for _, _, field in fields),
        structs=structs,
        team_arrays=team_arrays,
        arrays={field: _ELEMENTS.get(element) for element, pointer, field in fields if pointer},
        layout=struct.Struct(
            "".join("Q" if pointer else _SCALARS[element] for element, pointer, _ in fields)
        ),
    )


def kernel_names() -> list[str]:
    return sorted(_kernel_files())


@dataclass(frozen=True)
class Shape:
    """How a launch's teams are made up. See `Device.launch`."""

    lanes: int = 32
    group: int = 32
    shared: int = 0
    scratch: int = 0
    min_blocks: int = 1
    variant: int = 0

    def block_lanes(self) -> int:
        # Small teams share a block of four warps, or of fewer if their on-chip memory would exceed 48 kB.
        lanes = 128
        while lanes > self.lanes and lanes // self.lanes * self.shared > 47 * 1024:
            lanes //= 2
        return max(lanes, self.lanes) if self.lanes <= 32 else self.lanes

    def block_bytes(self) -> int:
        return EXCHANGE_BYTES + self.block_lanes() // self.lanes * self.shared

    def compiler_options(self) -> tuple[str, ...]:
        return (
            "--std=c++17",
            "--fmad=false",  # Without fused multiply-add, a GPU rounds as the CPU does.
            "--device-as-default-execution-space",
            f"-DTEAM_LANES={self.lanes}",
            f"-DGROUP_LANES={min(self.group, self.lanes, 32)}",
            f"-DBLOCK_LANES={self.block_lanes()}",
            f"-DMIN_BLOCKS={self.min_blocks}",
            f"-DVARIANT={self.variant}",
        )
