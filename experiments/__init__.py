"""Turn a config into a run, a sweep or a study."""
