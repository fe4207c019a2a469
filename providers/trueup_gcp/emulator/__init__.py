"""A strict stand-in for the Google Cloud APIs that the provider calls, for the demo and tests.

    with Emulator(Cloud(operation_seconds=2)) as emulator:
        os.environ["TRUEUP_GCP_ENDPOINT"] = emulator.url

It shares no code with the provider, so that one mistake cannot be made on both sides. Every project
exists and nobody is asked for credentials. It keeps everything in memory, and refuses a field that it
does not emulate as Google refuses an unknown one.
"""

from trueup_gcp.emulator.cloud import Cloud
from trueup_gcp.emulator.server import Emulator

__all__ = ["Cloud", "Emulator"]
