"""The loop in which the roles and the built-in editor act, and the tools that they share."""
