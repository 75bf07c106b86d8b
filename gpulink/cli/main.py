"""Parses a command line, runs its verb, and turns errors and notices into lines on stderr."""

from __future__ import annotations

import argparse
import difflib
import importlib
import sys
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from typing import NoReturn

import gpulink
from gpulink.cli.options import with_explicit_values
from gpulink.cli.output import Destination, tell
from gpulink.cli.own_indexes import with_own_indexes
from gpulink.cli.verbs import VERBS
from gpulink.errors import GpulinkError, GpulinkNotice, InputError
from gpulink.resources.guard import within_limits

BAD_INPUT = 2


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    with warnings.catch_warnings():
        warnings.simplefilter("always", GpulinkNotice)
        # A tight memory limit may stop tqdm's monitor thread from starting, which does no harm.
        warnings.filterwarnings("ignore", "tqdm:disabling monitor")
        tell_once = cache(tell)
        warnings.showwarning = lambda message, category, *_, **__: tell_once(_warning_line(message, category))
        try:
            if not words or words[0] not in VERBS:
                _show_help_or_raise(words)
            return _run(words)
        except GpulinkError as error:
            return report_error(error)
        except SystemExit as request:  # --help and --version
            return int(request.code or 0)


def report_error(error: GpulinkError) -> int:
    """Print the error and return the exit status for it."""
    tell(f"gpulink: error: {error}")
    for line in "\n".join(getattr(error, "__notes__", ())).splitlines():
        tell(line)
    return BAD_INPUT


@within_limits()
def _run(words: list[str]) -> int:
    verb = importlib.import_module(f"gpulink.cli.verbs.{words[0]}")
    parser = Parser(prog=f"gpulink {words[0]}", description=verb.__doc__)
    verb.add_arguments(parser)
    args = parser.parse_intermixed_args(with_explicit_values(words[1:]))
    destination = Destination.checked(args)
    if getattr(args, "threads", None) is not None:
        gpulink.set_threads(args.threads)
    with ExitStack() as stack:
        if getattr(args, "scheduler", None):
            from gpulink.cluster import connect

            args.client = stack.enter_context(connect(args.scheduler))
        if getattr(args, "indexes", None):
            args.indexes = with_own_indexes(args.indexes)
        result = verb.run(args)
    if result is None:
        return 0
    destination.write(result)
    return result.status


def _show_help_or_raise(words: list[str]) -> NoReturn:
    parser = Parser(
        prog="gpulink",
        usage="gpulink COMMAND [options]",
        description="Link prediction on GPU and CPU.\n\ncommands:\n"
        + "\n".join(f"  {name:<12}{summary}" for name, summary in VERBS.items()),
        epilog="Try `gpulink evaluate les-miserables`, or `gpulink COMMAND --help`.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"gpulink {gpulink.__version__}")
    first = words[0] if words and words[0] != "help" else "--help"
    parser.parse_known_args([first])
    nearest = difflib.get_close_matches(first, VERBS, n=1)
    hint = f"did you mean {nearest[0]}?" if nearest else f"start with one of {', '.join(VERBS)}"
    raise InputError(f"unknown command {first!r}: {hint}")


def _warning_line(message: Warning | str, category: type[Warning]) -> str:
    return f"gpulink: {'note' if issubclass(category, GpulinkNotice) else 'warning'}: {message}"
