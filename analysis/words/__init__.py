"""The words that were read, with their gaze and their features. Every analysis of reading starts here."""
