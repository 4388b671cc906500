"""The gate beside its peers, on simulated edits. Run `python -m benchmarks.gate`."""

import os

# Each core has a process of its own, and threads would only get in each other's way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
