"""Attach gaze, align words to tokens, build batches."""
