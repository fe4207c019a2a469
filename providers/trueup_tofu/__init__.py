"""Kinds that an OpenTofu plugin manages. Nothing here is loaded for a repository that names no plugin."""
