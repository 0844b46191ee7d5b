"""Splits from the Hugging Face hub, kept as JSON Lines so that later runs need no network."""

import json
import logging
from pathlib import Path

from configs.errors import InputError
from datamodules.files.downloads import TIMEOUT_SECONDS
from datamodules.files.storage import atomic, cache_folder, checksum, write_text

log = logging.getLogger(__name__)


def fetch_split(repository: str, configuration: str, split: str) -> Path:
    """The cached copy of a split, fetched anew if it is absent or differs from its recorded checksum."""
    path = cache_folder() / "hub" / repository / f"{configuration}-{split}.jsonl"
    record = path.with_suffix(".sha256")
    if path.is_file() and record.is_file() and record.read_bytes() == checksum(path).encode():
        return path
    import datasets
    import huggingface_hub

    log.info("Downloading the %s split of %s", split, repository)
    try:
        if not datasets.config.HF_HUB_OFFLINE:  # One quick request, where load_dataset would keep retrying.
            huggingface_hub.dataset_info(repository, timeout=TIMEOUT_SECONDS)
        rows = datasets.load_dataset(repository, configuration, split=split)
    except Exception as error:  # The hub's client and its HTTP library share no base class.
        raise InputError(
            f"Could not download {repository} from the Hugging Face hub ({type(error).__name__}). "
            "Check the network, or set data.path= to a local copy."
        ) from error
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{json.dumps(row)}\n" for row in rows)
    write_text(record, checksum(path))
    return path
