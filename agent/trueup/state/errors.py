"""Why the state cannot be used."""

from trueup.errors import TrueupError


class StateError(TrueupError):
    """The state cannot be trusted or written, so the agent must stop before it touches the cloud again."""


class NoState(StateError):
    pass


class StateInUse(StateError):
    pass


class Disconnected(StateError):
    """The server is out of reach, and whatever this process held there is lost. It may join again."""
