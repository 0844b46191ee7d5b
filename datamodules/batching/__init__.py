"""From questions to tokens, inputs and batches."""
