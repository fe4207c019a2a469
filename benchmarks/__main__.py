"""Runs the benchmarks, and ends with status 1 if a required figure does not hold."""

import argparse
import os
import platform
import sys

from benchmarks import lab, latency, offline, scale, versus

PARTS = ("versus", "offline", "latency", "scale")


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench ARGS=...", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"only some of: {', '.join(PARTS)}")
    parser.add_argument("--rounds", type=int, default=5, help="of which the median is taken")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}; there are {', '.join(PARTS)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")

    print(
        f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}. AWS is emulated."
    )
    short = 0
    with lab.opened() as opened:
        parts = {
            "versus": versus.measure(opened, arguments.rounds),
            "offline": offline.measure(opened, arguments.rounds),
            "latency": latency.measure(opened, arguments.rounds),
            "scale": scale.measure(opened),
        }
        for name in arguments.parts or PARTS:
            for figure in parts[name]:
                print(figure, flush=True)
                short += not figure.holds
    print(f"Figures that fall short: {short}." if short else "Every required figure holds.")
    return 1 if short else 0


sys.exit(main())
