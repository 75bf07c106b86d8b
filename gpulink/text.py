"""Writes values for people, and keeps users' text as text on a terminal and in a spreadsheet."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa

# Control codes, line separators, the marks that reorder text, and the stand-ins for undecodable bytes
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

# How ids come out of programs that held them as floats: 7.0 (pandas), 7.000e+00 (NumPy), 1e+05 (R).
AS_FLOAT = r"-?(?:0|[1-9][0-9]*)\.0+|-?[0-9](?:\.[0-9]+)?[eE]\+[0-9][0-9]"

SHEET_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!")

# Apostrophes in front count too, so that a name which starts like a guarded one comes back unchanged.
_SPACE = r"\s\v\p{Z}\x1c-\x1f\x85"
_GUARDED = rf"'*[=+\-@{_SPACE}]|(?s:.*)[{_SPACE}]$|'+(?:{AS_FLOAT})$"
_GUARDED_OR_FLOAT = rf"{_GUARDED}|(?:{AS_FLOAT})$"


def printable(text: object) -> str:
    """One line that a terminal shows and does not obey: control codes become `\\x1b` and the like."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def guard_formulas(names: pa.Array, floats: bool = False) -> pa.Array:
    """Puts an apostrophe before each name that a spreadsheet would run, or that a reader would trim.

    With `floats`, also before each such as 1.0, which a reader may take for an integer.
    """
    import pyarrow.compute as pc

    return pc.replace_substring_regex(names, f"^({_GUARDED_OR_FLOAT if floats else _GUARDED})", r"'\1")


def unguard_formulas(names: pa.Array) -> pa.Array:
    """Undoes `guard_formulas`."""
    import pyarrow.compute as pc

    return pc.replace_substring_regex(names, f"^'({_GUARDED_OR_FLOAT})", r"\1")


def percent(share: float) -> str:
    """Write a share with two significant digits, such as 54% or 0.031%."""
    return f"{float(f'{100 * share:.2g}'):f}".rstrip("0").rstrip(".") + "%"
