"""YAML choices and the typed schema behind the command line."""
