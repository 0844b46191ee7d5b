"""Analyse runs and eye-tracking data: `python analyze.py --help` lists the commands."""

from experiments.cli import analyze

if __name__ == "__main__":
    analyze()
