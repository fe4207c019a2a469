"""Artifact Registry."""

from trueup_gcp.artifact.repository import RegistryRepository

KINDS = (RegistryRepository(),)
