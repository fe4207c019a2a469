"""Managed resources that are a plugin's types under Upbound's names, or under their own."""
