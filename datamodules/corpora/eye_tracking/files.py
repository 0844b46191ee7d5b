"""The files behind what a user names as a corpus: a file, a folder, or a public corpus."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from configs.errors import InputError
from configs.schema.corpus import CorpusOptions
from datamodules.corpora.eye_tracking.layouts.recognition import layout_by_name
from datamodules.files.downloads import Download
from datamodules.files.storage import cache_folder, checksum, digest

PUBLIC: dict[str, str | Download] = {
    "onestop": "OneStop",
    "meco_l1_wave2": "MECOL1W2",
    "meco_l2_wave1": "MECOL2W1",
    "meco_l2_wave2": "MECOL2W2",
    # pymovements has only Provo's fixations, which lack the words that were skipped.
    "provo": Download(
        "https://osf.io/download/a32be/", "38aedcb29bc9171009916eb2bcc2375729f104a2a1005c64a563da94b611b9e7"
    ),
}
"""Each corpus's name in pymovements, or its own address."""
SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".xls", ".xlsx", ".parquet", ".zip", ".rda", ".mat")

READING_RULES = 1
"""Part of the checksum, and so of the identity of every run on measured gaze."""
_LATER_OPTIONS = ("empty_is_skip", "encoding")
"""These count only where they are set, so that the checksums of earlier runs hold."""
_NOT_DATA = re.compile(r"\.|~\$|readme|licen[cs]e", re.IGNORECASE)


def corpus_files(path: str | Path) -> list[Path]:
    """The file itself, the data files in a folder, or the download of a public corpus."""
    if _is_public(path):
        return [_fetch(str(path).lower())]
    path = Path(path).expanduser()
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(
            f"There is no file or folder {path}. Check the path, or name one of: {', '.join(PUBLIC)}."
        )
    files = []
    for file in sorted(path.rglob("*")):
        readable = file.suffix.lower() in SUFFIXES or layout_by_name(file)
        if readable and file.is_file() and not any(map(_NOT_DATA.match, file.relative_to(path).parts)):
            files.append(file)
    if not files:
        raise InputError(f"{path} holds no file that ends in {', '.join(SUFFIXES)}. Name the file itself.")
    return files


def corpus_checksum(paths: Sequence[str | Path], options: CorpusOptions) -> str:
    """Changes whenever the files' content or the options do. Nothing is parsed or downloaded."""
    settings = {field.name: getattr(options, field.name) for field in fields(CorpusOptions)}
    for name in _LATER_OPTIONS:
        if settings[name] is None:
            del settings[name]
    if options.text:
        settings["text"] = [checksum(file) for file in corpus_files(options.text)]
    public = [str(path).lower() for path in paths if _is_public(path)]
    files = [file for path in paths if not _is_public(path) for file in corpus_files(path)]
    if any(file.suffix.lower() == ".mat" for file in files):
        settings["zuco_unit"] = "samples"  # Runs that took these for milliseconds had other gaze.
    # Names matter where they can become passage ids and readers.
    named = [file.name for file in files if file.suffix.lower() in (".mat", ".dat")]
    names = short_names(files) if len(files) > 1 else named
    return digest(READING_RULES, settings, public, names, list(map(checksum, files)))


def short_names(files: list[Path]) -> list[str]:
    """Each file's stem if those all differ, or else its path from the folder that they share."""
    whole = [file.resolve() for file in files]
    for file, count in Counter(whole).most_common(1):
        if count > 1:
            raise InputError(f"{file} is named twice. Name it once.")
    stems = [file.name.partition(".")[0] for file in files]
    if len(set(stems)) == len(stems):
        return stems
    shared = os.path.commonpath(whole)
    return [file.relative_to(shared).as_posix() for file in whole]


def _is_public(path: str | Path) -> bool:
    """A file or folder of the same name comes first."""
    return str(path).lower() in PUBLIC and not Path(path).exists()


def _fetch(name: str) -> Path:
    """The corpus's word measures. The cached copy is checked each time, and fetched again if damaged."""
    source = PUBLIC[name]
    if isinstance(source, Download):
        return source.fetch("corpus")
    try:
        import pymovements
    except ImportError as error:
        raise InputError(f"Downloading {name} needs pymovements: pip install 'gazetune[corpora]'.") from error
    (resource,) = pymovements.DatasetLibrary.get(source).resources.filter("precomputed_reading_measures")
    try:
        return Path(resource.source.download(cache_folder() / "corpora" / name))
    except (RuntimeError, OSError) as error:
        raise InputError(
            f"Could not download {name} ({error.__cause__ or error}). "
            f"Try again, or fetch {resource.source.url} yourself and name the file."
        ) from error
