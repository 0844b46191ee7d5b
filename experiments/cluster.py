"""Under SLURM: stopping well when a job nears its time limit, and asking for more time."""

import logging
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from callbacks.stop_signals import TIME_LIMIT_SIGNALS
from experiments.terminal.console import is_first_process

log = logging.getLogger(__name__)

MOST_REQUEUES = 50
"""A job whose limit is too short to get anywhere must not go round for ever."""


@contextmanager
def requeue_at_time_limit() -> Iterator[None]:
    """While it trains, the block takes the signals itself, saves, and exits with 128 plus their number."""

    def stop(number: int, frame: object) -> None:
        raise SystemExit(128 + number if is_first_process() else 0)

    earlier = {number: signal.signal(number, stop) for number in TIME_LIMIT_SIGNALS}
    try:
        yield
    except SystemExit as ending:
        if ending.code in [128 + number for number in TIME_LIMIT_SIGNALS] and "SLURM_JOB_ID" in os.environ:
            _requeue(os.environ["SLURM_JOB_ID"])  # Each job of an array has an id of its own.
        raise
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _requeue(job: str) -> None:
    if int(os.environ.get("SLURM_RESTART_COUNT", 0)) >= MOST_REQUEUES:
        log.warning("Job %s has been requeued %d times. Submit it again with more time.", job, MOST_REQUEUES)
        return
    log.info("The time limit is near, so job %s goes back into the queue, to resume from here.", job)
    try:
        subprocess.run(["scontrol", "requeue", job], check=True, timeout=60)
    except (OSError, subprocess.SubprocessError) as error:
        log.warning("SLURM did not requeue the job (%s). Submit it again to resume.", error)
