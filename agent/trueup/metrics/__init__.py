"""Figures for Prometheus. No label names a resource, so their number does not grow with the repository."""
