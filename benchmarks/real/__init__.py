"""Compares optimisers on real edits. `python -m benchmarks.real --help` lists the commands."""
