import os
import random

import pytest

ROUNDS = int(os.environ.get("GAZETUNE_FUZZ_ROUNDS", "25"))
PIECES = [b"", b"\0", b"\xff", b"9999999", b"e99", b"NA", *(mark.encode() for mark in '",\t\n\r.- 7')]


@pytest.fixture
def damaged():
    """Seeded damage to a file's content: bytes changed, put in or cut off, and lines repeated."""

    def damaged(whole):
        rng = random.Random(0)
        for _ in range(ROUNDS):
            content = whole
            for _ in range(rng.randint(1, 3)):
                at, lines = rng.randrange(len(content) + 1), content.splitlines(keepends=True) or [b""]
                pierced = content[:at] + rng.choice(PIECES) + content[at + rng.randint(0, 3) :]
                changed = content[:at] + bytes([rng.randrange(256)]) + content[at + 1 :]
                content = rng.choice([pierced, changed] * 4 + [content[:at], content + rng.choice(lines)])
            yield content

    return damaged
