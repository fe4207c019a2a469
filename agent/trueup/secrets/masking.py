"""Safety rule 10's last line of defence: a cloud may quote a secret back in an error."""

import json
import re
from urllib.parse import quote

# A shorter value would mask ordinary words, and the gaps would give it away.
_SHORTEST = 4


class Masker:
    def __init__(self) -> None:
        self._learned: set[str] = set()
        self._values: set[str] = set()
        self._public = ""

    def learn(self, value: str) -> None:
        if len(value) >= _SHORTEST and value not in self._learned and value not in self._public:
            forms = {value, quote(value, safe=""), json.dumps(value)[1:-1], repr(value)[1:-1]}
            # The keys inside a credentials file may be quoted one by one.
            forms.update(re.findall(r"[A-Za-z0-9+/]{20,}", value))
            self._values |= {form for form in forms if form not in self._public}
            self._learned.add(value)

    def sparing(self, public: str) -> "Masker":
        """A copy that leaves alone what `public` holds: to mask a stranger's guess would confirm it."""
        masker = Masker()
        masker._public = public
        for value in self._learned.copy():
            masker.learn(value)
        return masker

    def __call__(self, text: str) -> str:
        for value in sorted((it for it in self._values.copy() if it in text), key=len, reverse=True):
            text = text.replace(value, "(secret)")
        return text
