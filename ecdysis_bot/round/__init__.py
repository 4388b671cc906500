"""One round, from `run.py` on; many rounds; and undoing one."""
