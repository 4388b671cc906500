"""The places where the eval can run."""
