"""Regular expressions as Kubernetes has them: RE2's, which match in linear time."""

from functools import lru_cache
from typing import Any


@lru_cache(maxsize=512)
def compiled(pattern: str) -> Any:
    """Raises ValueError with the reason."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0]
        raise ValueError(reason.decode(errors="replace") if isinstance(reason, bytes) else reason) from None
