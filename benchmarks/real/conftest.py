# The harnesses' unit tests run only inside a copy of their harness.
collect_ignore = ["router", "support"]
