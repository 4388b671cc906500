"""The four roles, and what they read."""
