"""The regressions themselves, and the tables of their scores."""
