"""Where a Composition's programs run: in worker processes, within a budget, with nothing to reach."""
