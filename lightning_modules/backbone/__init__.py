"""A stock transformer, run on packed batches through one attention function."""
