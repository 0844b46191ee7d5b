"""Files fetched once from a pinned address, and checked each time that they are used."""

import logging
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from configs.errors import InputError
from datamodules.files.storage import cache_folder, checksum

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Download:
    """A file at a fixed address, with a known SHA-256."""

    url: str
    sha256: str

    def fetch(self, key: str = "data.path") -> Path:
        """The checked copy in the cache. `key` is the option that takes a local copy in its place."""
        path = cache_folder() / "downloads" / f"{self.sha256[:16]}-{PurePosixPath(self.url).name}"
        if path.is_file() and checksum(path) == self.sha256:
            return path
        import pooch

        log.info("Downloading %s%s", self.url, " again, as the cached copy is damaged" * path.exists())
        pooch.get_logger().setLevel(logging.WARNING)
        downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
        remedy = f"Try again, or download it yourself and set {key}= to its folder."
        try:
            pooch.retrieve(self.url, f"sha256:{self.sha256}", path.name, path.parent, downloader=downloader)
        except OSError as error:
            reason = error.strerror or type(error).__name__
            raise InputError(
                f"Could not download {self.url} to {path.parent} ({reason}). {remedy}"
            ) from error
        except ValueError as error:
            raise InputError(f"The download of {self.url} has the wrong checksum. {remedy}") from error
        return path
