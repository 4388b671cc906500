"""Running other people's commands: the collector and an outside editor."""
