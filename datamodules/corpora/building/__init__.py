"""Building a question set from an eye-tracking corpus."""
