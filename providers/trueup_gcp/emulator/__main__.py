"""python -m trueup_gcp.emulator --port PORT"""

import argparse
import sys
from contextlib import suppress

from trueup_gcp.emulator import Cloud, Emulator


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m trueup_gcp.emulator", description="Emulate Google Cloud on 127.0.0.1."
    )
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument(
        "--operation-seconds",
        type=float,
        default=1.0,
        metavar="S",
        help="how long an operation takes",
    )
    arguments = parser.parse_args()
    try:
        emulator = Emulator(Cloud(arguments.operation_seconds), arguments.port)
    except (OSError, OverflowError) as error:
        sys.exit(f"cannot listen on 127.0.0.1:{arguments.port}: {error}")
    with suppress(KeyboardInterrupt):
        emulator.serve_forever()


if __name__ == "__main__":
    main()
