"""What each kind of eye-tracking file calls its columns, and telling which kind a file is."""
