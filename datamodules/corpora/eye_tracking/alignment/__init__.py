"""Finding a recording's words, passage and question in a text that differs slightly from it."""
