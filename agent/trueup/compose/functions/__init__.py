"""Composition functions: those built in, and the way to any other."""
