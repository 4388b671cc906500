"""The Python API, and the one place that builds the parts."""
