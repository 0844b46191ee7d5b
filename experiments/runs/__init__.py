"""One training run: what it reads, where it is kept, and carrying it out."""
