"""From one file to checked rows of the word table."""
