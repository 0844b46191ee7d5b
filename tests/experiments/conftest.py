import json
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def wandb_runs():
    """Reads back the offline W&B files under a folder, oldest first."""
    from wandb.proto.wandb_internal_pb2 import Record

    def records(data):
        """The file is a LevelDB log: blocks of 32 KiB, in which each fragment has a 7-byte header."""
        at, whole = 7, b""
        while at + 7 <= len(data):
            if (left := -at % 32768) and left < 7:
                at += left
                continue
            size, kind = int.from_bytes(data[at + 4 : at + 6], "little"), data[at + 6]
            whole, at = whole + data[at + 7 : at + 7 + size], at + 7 + size
            if kind in (1, 4):
                yield Record.FromString(whole)
                whole = b""

    def values(items):
        return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}

    def read(path):
        found = list(records(data := path.read_bytes()))
        run = next(record.run for record in found if record.HasField("run"))
        history = [values(record.history.item) for record in found if record.HasField("history")]
        return SimpleNamespace(record=run, config=values(run.config.update), history=history, raw=data)

    return lambda folder: [read(path) for path in sorted(folder.glob("**/offline-run-*/*.wandb"))]
