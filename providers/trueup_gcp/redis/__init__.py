"""Memorystore for Redis."""

from trueup_gcp.redis.instance import Instance

KINDS = (Instance(),)
