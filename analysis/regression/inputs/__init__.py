"""What goes into the regressions: relevance, question types, reading conditions and folds."""
