"""The likelihood test: how much better reading times are predicted with a signal than without it."""
