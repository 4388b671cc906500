"""Which runs to buy and whether a candidate is better. No I/O."""
