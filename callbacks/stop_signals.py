"""The system's signals on which a run saves a checkpoint and stops."""

import signal

TIME_LIMIT_SIGNALS = tuple(number for number in signal.Signals if number.name in ("SIGUSR1", "SIGUSR2"))
"""SLURM sends one ahead of a job's time limit: Lightning's guides ask for the first, submitit the second."""

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, *TIME_LIMIT_SIGNALS)
