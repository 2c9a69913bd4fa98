"""The baselines, and the scripts behind every figure in docs/benchmarks.md."""
