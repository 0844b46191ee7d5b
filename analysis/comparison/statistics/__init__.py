"""Arrays of scores in, tested differences out."""
