"""Read files into passages, questions and word tables, with no torch."""
