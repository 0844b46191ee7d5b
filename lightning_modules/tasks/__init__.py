"""What a model is trained to do. Each task is one file."""
