"""SocioPatterns' contact lists: rows `t i j` with no header, in order of time, at steps of 20 seconds."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import pairwise

from gpulink.reading.files.declared import as_count
from gpulink.reading.files.delimited import delimited_links
from gpulink.reading.files.first_row import MOST_TITLE_ROWS
from gpulink.reading.headers import link_columns
from gpulink.reading.links import Options, RawLinks

_STEP_SECONDS = 20
_ENOUGH_TIMES = 3


def sociopatterns_links(text: str, options: Options) -> RawLinks:
    if options.source is not None or options.target is not None:
        return delimited_links(text, options)
    # People are one id space, so the table reader has no need to ask about sides.
    time = 0 if options.time is True or options.time == "time" else options.time
    links = delimited_links(text, replace(options, source=1, target=2, bipartite=False, time=time))
    links.timed = links.both_ways = True
    links.notes.append("it is read as SocioPatterns' `t i j`")
    return links


def is_contact_list(head: str, name: str) -> bool:
    """Return whether the first column steps like the sensors' clock, and the next two hold people."""
    rows: list[list[int]] = []
    for place, line in enumerate(head.splitlines()):
        words = re.findall(r'[^\s,;"]+', line)
        if not words or words[0][0] in "#%":
            continue
        numbers = [number for number in map(as_count, words[:3]) if number is not None]
        if len(numbers) == 3:
            rows.append(numbers)
        elif rows or place > MOST_TITLE_ROWS or link_columns(words):
            return False  # Only titles, which name no ends, may stand above the contacts.
    steps = [later[0] - earlier[0] for earlier, later in pairwise(rows) if later[0] != earlier[0]]
    if not rows or any(step < 0 or step % _STEP_SECONDS for step in steps):
        return False
    if re.search(r"(?i)(?<![a-z])tij(?![a-z])", name):
        return True
    ids_step_alike = len({row[1] % _STEP_SECONDS for row in rows}) == 1
    return len(steps) + 1 >= _ENOUGH_TIMES and _STEP_SECONDS in steps and not ids_step_alike
