"""From run folders to arms and families, with a score for each seed and question."""
