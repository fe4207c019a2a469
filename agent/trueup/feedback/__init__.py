"""Telling the forge: a status for each commit, and a plan for each pull request.

Two threads of its own do this, one for each. They only read the engine's books, and the engine never waits
for them. They keep no state: what was posted before a restart is read back from the forge.
"""
