"""Running the user's eval, storing its trials, and scoring a base and its candidates."""
