"""What a model says about each word: its attention, saliency and surprisal."""
