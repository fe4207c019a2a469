"""Trueup's own tables grow with the repository. A store that bounds a secret's size keeps them in parts."""

from hashlib import sha256

from trueup.manifests.objects import RESERVED_NAMESPACE, SecretName

_TABLES = ("holders", "composed-fields", "memories")
SHARDS = "0123456789abcdef"


def is_table(name: SecretName) -> bool:
    return name.namespace == RESERVED_NAMESPACE and name.name in _TABLES


def shard_of(key: str) -> str:
    return sha256(key.encode()).hexdigest()[0]
