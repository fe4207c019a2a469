"""Telling people of failures, holds and drift repairs, through Apprise."""
