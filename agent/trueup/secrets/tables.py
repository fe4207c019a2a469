"""What a remote store has to know of Trueup's own entries."""

from hashlib import sha256

from trueup.manifests.objects import RESERVED_NAMESPACE, SecretName

FROM_GIT = SecretName(RESERVED_NAMESPACE, "from-git")
"""Never taken from a cache: a replica reads it once for each commit, just after the leader has written it."""

# They grow with the repository, and a secret's size is bounded, so they are kept in parts.
_TABLES = ("holders", "composed-fields", "memories")
SHARDS = "0123456789abcdef"


def is_table(name: SecretName) -> bool:
    return name.namespace == RESERVED_NAMESPACE and name.name in _TABLES


def shard_of(key: str) -> str:
    return sha256(key.encode()).hexdigest()[0]
