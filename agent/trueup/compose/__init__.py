"""XRDs, claims and Compositions, turned into managed resources."""
