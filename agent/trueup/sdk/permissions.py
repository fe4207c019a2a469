"""What a kind's calls need to be allowed, for `trueup permissions`."""

from dataclasses import KW_ONLY, dataclass

from trueup.sdk.values import Values


@dataclass(frozen=True)
class Permissions:
    """The cloud's own names for them, which are not always those of the calls.

    Each member lists names with spaces between them, and `prefix` comes before every name.
    """

    prefix: str
    _: KW_ONLY
    read: str = ""
    """For `read`, `observe` and `search`."""
    create: str = ""
    update: str = ""
    """Also granted with `create`, since an update sets what the create could not."""
    delete: str = ""
    discover: str = ""
    """What `discover` needs beyond `read`."""
    when: str = ""
    """Dotted field paths: only a manifest that sets one of them, to other than false, needs these.

    Not for what it takes to put a field back, which is needed once Git has dropped it.
    """


@dataclass(frozen=True, kw_only=True)
class Grant:
    """Permissions in the form that the cloud takes them."""

    holder: str
    """Who must have them, as in "the role arn:aws:iam::123456789012:role/deploy"."""
    document: Values
