"""What runs leave on disk, read without torch."""
