"""Word frequencies, and telling which language a text is in."""
