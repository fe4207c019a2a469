"""What a kind that `keeps_memo` has in the secret store for each resource. It outlives a lost state."""

from trueup.catalog import AnyKind
from trueup.manifests.objects import Key
from trueup.plan.ledger import Record
from trueup.secrets.vault import Vault


class Memos:
    """They go by the manifest's name, since that is all there is to go by once the state is lost."""

    def __init__(self, vault: Vault, owner: str | None) -> None:
        self._vault = vault
        self._owner = owner

    def get(self, kind: AnyKind, key: Key, record: Record | None) -> str:
        if not kind.keeps_memo:
            return ""
        # Until a move has been applied, it is still under the former name.
        keys = (record.key, record.manifest.key) if record else (key,)
        return next(filter(None, (self._vault.recall(self._slot(it)) for it in keys)), "")

    def put(self, kind: AnyKind, key: Key, memo: str | None) -> None:
        if kind.keeps_memo and memo is not None:
            self._vault.remember(self._slot(key), memo)

    def _slot(self, key: Key) -> str:
        return f"memo {self._owner} {'/'.join(key)}"
