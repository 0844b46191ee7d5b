"""Giving each word of a question and its passage a gaze value."""
