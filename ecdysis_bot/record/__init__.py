"""What the history stores about a round. A change here needs a new format version."""
