"""Stands in for compute-sanitizer: it takes the flags that we pass, runs the program, and writes such a log.

It checks nothing. The log has a fault for our planted kernel, and whatever the program appends to the file
that STAND_IN_REPORTS names. The log's forms and the exit status follow the manual of version 2025.4.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

FAULTS = {
    "memcheck": "Invalid __global__ write of size 4 bytes\n=========     at run_planted+0xb0",
    "racecheck": "Error: Race reported between Write access at run_planted+0x90",
}
SUMMARIES = {
    "memcheck": "ERROR SUMMARY: {0} errors",
    "racecheck": "RACECHECK SUMMARY: {0} hazards displayed ({0} errors, 0 warnings)",
}


def main():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--tool", choices=list(FAULTS))
    parser.add_argument("--kernel-name")
    parser.add_argument("--report-api-errors", choices=["all", "explicit", "no"])
    parser.add_argument("--force-synchronization-limit", type=int)
    parser.add_argument("--max-connections", type=int)
    parser.add_argument("--error-exitcode", type=int, default=0)
    parser.add_argument("--log-file", type=Path)
    parser.add_argument("program", nargs=argparse.REMAINDER)
    options = parser.parse_args()

    reports = options.log_file.with_suffix(".reports")
    options.log_file.write_text("========= COMPUTE-SANITIZER\n")
    if options.program[-1].endswith("planted_fault"):  # it needs a GPU
        status, lines = 0, [FAULTS[options.tool]]
    else:
        reports.touch()
        program = [word for word in options.program if word != "--no-pool"]  # as does that
        status = subprocess.call(program, env=os.environ | {"STAND_IN_REPORTS": str(reports)})
        lines = [
            FAULTS[options.tool] if line == "fault" else line for line in reports.read_text().splitlines()
        ]
    n_errors = lines.count(FAULTS[options.tool])
    with options.log_file.open("a") as log:
        log.writelines(f"========= {line}\n" for line in [*lines, SUMMARIES[options.tool].format(n_errors)])
    # The real tool has been seen to exit with 0 after its program crashed.
    return max(status, 0) or (options.error_exitcode if n_errors else 0)


if __name__ == "__main__":
    sys.exit(main())
