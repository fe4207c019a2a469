"""The plugin protocol, versions 5 and 6: one process, its schema, and the calls that it answers."""
