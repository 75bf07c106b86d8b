"""When text is a number, and when two spellings are one name."""

from __future__ import annotations

import numbers
import re
import unicodedata
from decimal import Decimal
from typing import Any

import numpy as np

from gpulink.graph.columns import Column, is_integer

# 007 and +7 are names of their own: an integer has one spelling.
INTEGER = re.compile(r"0|-?[1-9][0-9]{0,19}")

# How pandas and numpy.savetxt write ids that they held as floats: 7.0, 7.000e+00
_WHOLE_FLOAT = r"-?(0|[1-9][0-9]*)\.0+|-?[0-9]\.[0-9]+e\+[0-9][0-9]"


def as_integer(name: object) -> int | None:
    """The integer node that a name stands for, if it stands for one."""
    if isinstance(name, str):
        if INTEGER.fullmatch(name):
            return int(name)
        if len(name) < 40 and re.fullmatch(_WHOLE_FLOAT, name) and Decimal(name) == int(Decimal(name)):
            return int(Decimal(name))
        return None
    return int(name) if isinstance(name, numbers.Integral) else None


def integers(text: Any, floats: bool = False) -> Column | None:
    """A chunked array of strings as integers, if each is the one spelling of an integer.

    With `floats`, also if all are whole numbers written as floats.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    if is_integer(text):
        return text
    if len(text) == 0:
        return np.empty(0, np.int64)
    first = text[0].as_py()
    if INTEGER.fullmatch(first):
        for dtype in (np.int64, np.uint64):
            try:
                return _plain_integers(text, dtype)
            except pa.ArrowInvalid:
                continue
    elif floats and as_integer(first) is not None:
        all_floats = pc.all(pc.match_substring_regex(text, f"^({_WHOLE_FLOAT})$")).as_py()
        values = text.cast(pa.float64()).to_numpy() if all_floats else None
        if values is not None and (values == np.rint(values)).all() and np.abs(values).max() < 2**53:
            return values.astype(np.int64)
    return None


def _plain_integers(text: Any, dtype: Any) -> Column | None:
    import pyarrow as pa

    values, done = np.empty(len(text), dtype), 0
    for chunk in text.chunks:
        if len(chunk) == 0:
            continue
        part = values[done : done + len(chunk)]
        part[:] = chunk.cast(pa.from_numpy_dtype(dtype)).to_numpy()
        done += len(chunk)
        # Arrow also parses 007, 0x7 and -0. All start with a zero or a sign, so only those cells get a look.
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

    # Arrow's own utf8_normalize decomposes whatever form is asked of it.
    accented = pc.invert(pc.string_is_ascii(names))
    if not pc.any(accented).as_py():
        return names
    redone = [unicodedata.normalize(form, name) for name in names.filter(accented).to_pylist()]  # type: ignore[arg-type]
    return pc.replace_with_mask(names, accented, pa.array(redone, names.type))


def same_name(name: Any) -> str:
    """Equal for any two names that `unified` could make one."""
    return unicodedata.normalize("NFC", name).replace("\u00a0", " ")


def unified(names: Any) -> Any:
    """Distinct names from a file, with those that only look different made equal."""
    import pyarrow.compute as pc

    names = normalised(names, "NFC")  # macOS stores an accent as a character of its own
    if pc.any(pc.match_substring(names, "\u00a0")).as_py():
        plain = pc.replace_substring(names, "\u00a0", " ")
        names = pc.if_else(pc.is_in(plain, names), plain, names)
    return names
