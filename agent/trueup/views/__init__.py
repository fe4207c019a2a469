"""The state as people see it: what the commands, the pages, the metrics and the notifications share."""
