"""Decides when a name written as text is an integer, and when two spellings are the same name."""

from __future__ import annotations

import numbers
import re
import unicodedata
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from gpulink.errors import InputError
from gpulink.reading.columns import NameColumn, is_integer
from gpulink.text import AS_FLOAT

# Each integer has exactly one spelling, so 007 and +7 stay text.
INTEGER = re.compile(r"0|-?[1-9][0-9]{0,19}")


def as_integer(name: object) -> int | None:
    """Return the integer that a name stands for, or None."""
    if not isinstance(name, str):
        return int(name) if isinstance(name, numbers.Integral) else None
    if INTEGER.fullmatch(name):
        return int(name)
    if len(name) > 40 or not re.fullmatch(AS_FLOAT, name) or (value := Decimal(name)) != int(value):
        return None
    # A spreadsheet saves a long id as 1.23457E+18, which would merge different nodes.
    if abs(value) >= 2**53 or ("E" in name and abs(value) >= 10**11 and int(value.as_tuple().exponent) > 0):
        raise InputError(f"the node {name} is a long id that has lost its last digits: save the ids as text")
    return int(value)


def integers(text: Any) -> NameColumn | None:
    """Return a chunked array of strings as integers, or None unless every string matches INTEGER."""
    import pyarrow as pa

    if is_integer(text):
        return text
    if len(text) == 0:
        return np.empty(0, np.int64)
    if as_integer(text[0].as_py()) is None:
        return None
    for dtype in (np.int64, np.uint64):
        try:
            return _plain_integers(text, dtype)
        except pa.ArrowInvalid:
            continue
    return None


class WholeNumbers(NamedTuple):
    values: NameColumn
    twins: tuple[str, str] | None = None  # two spellings of one number, such as 1 and 1.0


def whole_numbers(text: Any) -> WholeNumbers | None:
    """Like `integers`, but also accept whole numbers that are written as floats, such as 7.0."""
    if (plain := integers(text)) is not None:
        return WholeNumbers(plain)
    if as_integer(text[0].as_py()) is None:
        return None
    encoded = text.dictionary_encode()
    names = encoded.chunks[-1].dictionary.to_pylist()
    values = list(map(as_integer, names))
    if not all(value is not None and abs(value) < 2**63 for value in values):
        return None
    twins = None
    if len(set(values)) < len(values):
        last = dict(zip(values, names, strict=True))
        twins = next((name, last[n]) for n, name in zip(values, names, strict=True) if name != last[n])
    places = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])
    return WholeNumbers(np.array(values, np.int64)[places], twins)


def _plain_integers(text: Any, dtype: Any) -> NameColumn | None:
    import pyarrow as pa

    values, done = np.empty(len(text), dtype), 0
    for chunk in text.chunks:
        if len(chunk) == 0:
            continue
        part = values[done : done + len(chunk)]
        part[:] = chunk.cast(pa.from_numpy_dtype(dtype)).to_numpy()
        done += len(chunk)
        # Arrow also parses 007, 0x7 and -0. These start with a zero or a sign, so check only such cells.
        _, offsets, characters = chunk.buffers()
        starts: Any = np.frombuffer(offsets, np.int32 if chunk.type == pa.string() else np.int64)
        initials = np.frombuffer(characters, np.uint8).take(starts[chunk.offset :][: len(chunk)])
        doubtful = np.flatnonzero(initials <= ord("0"))
        if doubtful.size and not chunk.take(doubtful).equals(pa.array(part[doubtful]).cast(chunk.type)):
            return None
    return values


def normalised(names: Any, form: str) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    # Arrow's utf8_normalize always decomposes, whichever form is requested.
    accented = pc.invert(pc.string_is_ascii(names))
    if not pc.any(accented).as_py():
        return names
    redone = [unicodedata.normalize(form, name) for name in names.filter(accented).to_pylist()]  # type: ignore[arg-type]
    return pc.replace_with_mask(names, accented, pa.array(redone, names.type))


def same_name(name: Any) -> str:
    """Return a key that is equal for any two names that `unified` could merge."""
    return unicodedata.normalize("NFC", name).replace("\u00a0", " ")


def unified(names: Any) -> Any:
    """Give one spelling to names that differ only in how accents are stored, or in no-break spaces."""
    import pyarrow.compute as pc

    names = normalised(names, "NFC")  # macOS stores an accent as a character of its own
    if pc.any(pc.match_substring(names, "\u00a0")).as_py():
        plain = pc.replace_substring(names, "\u00a0", " ")
        names = pc.if_else(pc.is_in(plain, names), plain, names)
    return names
