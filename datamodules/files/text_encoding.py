"""Finding the encoding of a text file."""

import codecs
import logging
import re
from pathlib import Path

from configs.errors import InputError

log = logging.getLogger(__name__)

WESTERN = "Windows-1252"
LEAST_CONFIDENCE, LEAST_LEAD = 0.03, 2
"""What another old encoding needs, alone and over the Western one: a few accented words fit many."""
REMEDY = "Save it as UTF-8. For gaze or plain text, you may instead name the encoding: encoding=cp1251."

_WORD = re.compile(rb'[^\s,;"]+')


def find_encoding(sample: bytes, path: Path, given: str | None = None) -> str:
    """The encoding that the user gave, or else the one that chardet finds in a part of the file."""
    if given:
        try:
            b"a".decode(given, "ignore")
        except (LookupError, UnicodeError) as error:
            raise InputError(f"encoding={given} is unknown. Write it as in encoding=cp1251.") from error
        return given
    if b"\0" not in sample and not sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        # Numbers and column names would drown the few words that show the encoding.
        sample = b" ".join(sorted(word for word in set(_WORD.findall(sample)) if not word.isascii()))
    if not sample:
        return "utf-8"

    import chardet

    era = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC
    found = chardet.detect_all(sample, ignore_threshold=True, encoding_era=era, prefer_superset=True)
    best, confidence = found[0]["encoding"], found[0]["confidence"]
    western = max((other["confidence"] for other in found if other["encoding"] == WESTERN), default=0)
    if best is None or confidence < max(LEAST_CONFIDENCE, LEAST_LEAD * western):
        if not western:
            raise InputError(f"it is not text, or its encoding is unclear. {REMEDY}")
        best = WESTERN
    if not best.lower().startswith("utf"):
        log.info("%s is not UTF-8, and is read as %s.", path, best)
    return best
