"""The commands of `analyze.py`: a module each, with a `run(config)`."""
