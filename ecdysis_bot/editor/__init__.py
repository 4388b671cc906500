"""The editors, and the guards that check their work."""
