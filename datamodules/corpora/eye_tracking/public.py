"""Public corpora that can be named in place of a file."""

from pathlib import Path

from configs.errors import InputError
from datamodules.files.downloads import Download
from datamodules.files.storage import cache_folder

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


def public_name(path: str | Path) -> str | None:
    """The public corpus that is meant. A file or folder of the same name comes first."""
    name = str(path).lower()
    return name if name in PUBLIC and not Path(path).exists() else None


def fetch(name: str) -> Path:
    """The corpus's word measures. The cached copy is checked each time, and fetched again if damaged."""
    if isinstance(source := PUBLIC[name], Download):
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
