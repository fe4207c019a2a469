"""Where notifications go. A URL holds credentials, so it is never logged, stored or quoted."""

from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import pbkdf2_hmac
from typing import Any

from trueup.errors import TrueupError
from trueup.notifications.notices import Notice


@dataclass(frozen=True)
class Target:
    name: str
    """For the log."""
    id: str
    """For the state. It is slow to compute, since the URL may hold a weak password."""
    service: Any = field(repr=False)

    def send(self, notice: Notice) -> bool:
        """Returns whether the target took it."""
        from apprise import Apprise, NotifyFormat

        sender = Apprise(self.service)
        return bool(
            sender.notify(
                title=notice.title, body=notice.body, notify_type=notice.level, body_format=NotifyFormat.TEXT
            )
        )


def targets_in(urls: str, learn_secret: Callable[[str], None]) -> list[Target]:
    """`urls` are apart by white space. Makes no call."""
    if not urls.split():
        return []
    try:
        from apprise import Apprise
    except ImportError:
        raise TrueupError(
            "TRUEUP_NOTIFY needs an extra that is not installed: pip install 'trueup[notify]'"
        ) from None

    targets = []
    for number, url in enumerate(dict.fromkeys(urls.split()), 1):
        learn_secret(url)
        service = Apprise.instantiate(url)
        if service is None or not service.enabled:
            raise TrueupError(
                f"URL {number} in TRUEUP_NOTIFY is not one that Apprise can send to;"
                " try it with `apprise --dry-run -vv -b test URL`, and put spaces between URLs"
            )
        digest = pbkdf2_hmac("sha256", url.encode(), b"trueup-notify", 200_000).hex()[:16]
        targets.append(Target(f"{number} ({service.service_name})", digest, service))
    return targets
