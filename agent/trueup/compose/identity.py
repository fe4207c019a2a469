"""The names that Kubernetes would draw at random. Here they follow from the owner and the manifest.

So losing the state makes no duplicate. They end up in the names of cloud resources: never change them.
"""

from functools import lru_cache
from uuid import UUID, uuid5

from trueup.manifests.composites import Composite
from trueup.manifests.objects import TAKE_OVER_ANNOTATION, Key

_NAMESPACE = UUID("5d0c7f3a-6b1e-4c52-9a47-0e3f8b2d91c6")
_LONGEST_NAME = 63
_SUFFIX_LENGTH = 5


def namer_of(root: Composite, owner: str) -> str:
    return root.annotations.get(TAKE_OVER_ANNOTATION) or owner


@lru_cache(maxsize=64)
def uid_of(namer: str, key: Key) -> str:
    return str(uuid5(_NAMESPACE, "\0".join((namer, *key))))


def composite_name(namer: str, claim: Composite) -> str:
    stem = claim.key.name[: _LONGEST_NAME - _SUFFIX_LENGTH - 1].rstrip(".-")
    return claim.resource_ref or f"{stem}-{uid_of(namer, claim.key)[:_SUFFIX_LENGTH]}"
