"""What the user types, and what the commands print."""
