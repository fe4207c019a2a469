"""What a kind's list gives `trueup export`."""

from dataclasses import dataclass, field

from trueup.sdk.values import Values


@dataclass(frozen=True)
class Listed:
    """Enough to `read` one resource. The engine does that, and makes the manifest."""

    external_name: str | None = None
    values: Values = field(default_factory=dict)
    """The fields that `read` needs besides those that `discover` was given."""
    name: str = ""
    """What to call its manifest, if its name in the cloud would not do. A part's follows its parent's."""
    left_out: str = ""
    """Why nobody would want a manifest for it, as in "made by AWS"."""
