"""Formats numbers for messages, and escapes users' text so that no terminal or spreadsheet executes it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa

# Control codes, line separators, the marks that reorder text, and the surrogates of undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

# Integer ids, as written by programs that held them as floats: 7.0 (pandas), 7.000e+00 (NumPy), 1e+05 (R).
AS_FLOAT = r"-?(?:0|[1-9][0-9]*)\.0+|-?[0-9](?:\.[0-9]+)?[eE]\+[0-9][0-9]"

SHEET_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!")

_SPACE = r"\s\v\p{Z}\x1c-\x1f\x85"
# The names that `guard_formulas` marks. A name that already looks marked gets one more apostrophe, so that
# `unguard_formulas` restores it exactly.
_GUARDED = rf"'*[=+\-@{_SPACE}]|(?s:.*)[{_SPACE}]$|'+(?:{AS_FLOAT})$"
_GUARDED_OR_FLOAT = rf"{_GUARDED}|(?:{AS_FLOAT})$"


def printable(text: object) -> str:
    """Return the text as one line that is safe on a terminal, with control codes escaped as in `\\x1b`."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def guard_formulas(names: pa.Array, floats: bool = False) -> pa.Array:
    """Put an apostrophe before each name that a spreadsheet would run as a formula, or a reader would trim.

    With `floats`, names such as 1.0 get one too, since a reader may take them for integers.
    """
    import pyarrow.compute as pc

    return pc.replace_substring_regex(names, f"^({_GUARDED_OR_FLOAT if floats else _GUARDED})", r"'\1")


def unguard_formulas(names: pa.Array) -> pa.Array:
    """Remove the apostrophes that `guard_formulas` added."""
    import pyarrow.compute as pc

    return pc.replace_substring_regex(names, f"^'({_GUARDED_OR_FLOAT})", r"\1")


def counted(count: int, noun: str) -> str:
    """Write a number with its noun, such as "1 link" or "2,000 links"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(share: float) -> str:
    """Write a share with two significant digits, such as 54% or 0.031%."""
    return f"{float(f'{100 * share:.2g}'):f}".rstrip("0").rstrip(".") + "%"
