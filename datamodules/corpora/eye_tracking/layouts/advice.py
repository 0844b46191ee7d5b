"""Proposing a `columns` mapping for a file in no known layout. A guess is only ever shown, never applied."""

import re
import shlex
from collections.abc import Iterable, Mapping

from datamodules.corpora.eye_tracking.layouts.declaration import Sources
from datamodules.corpora.eye_tracking.layouts.known import WORD_TABLE
from datamodules.corpora.eye_tracking.word_table import MEASURES
from datamodules.files.tables.cells import are_flags, has_numbers
from datamodules.files.tables.sheet import Sheet

_NUMBER = "(id|nr|no|n|num|number|index|idx|pos|position)"
_ID = f"({_NUMBER}|name|label|code)?"
_OF_WORD = "(word|ia|aoi|interestarea)?"
_TIME = "(dur|duration|time|rt)?(ms|msec|s|sec)?"
_FIX = "(fix|fixation|fixations)"

PATTERNS = {
    "reader": [
        f"(reader|subj|subject|sub|participant|pp|ppt|uniform){_ID}|pid|recordingsessionlabel",
        f"(person|worker|user|observer|submission){_ID}",
    ],
    "word": [
        "word|(word|ia|aoi|(currentfix)?interestarea)(text|label|form|string)",
        "token|ia|aoi|content|form",
        "text|label",
    ],
    "passage": [
        f"(passage|text|story|article|speech|stimulus|stim|item|doc|document|media){_ID}",
        f"(paragraph|para|screen|page){_ID}",
        f"(sentence|sent){_ID}|sn",
        f"trial{_ID}",
    ],
    "word_index": [
        f"(word|token|ia|aoi|(currentfix)?interestarea){_NUMBER}(intext|withintrial|intrial)?",
        f"(word|token).*{_NUMBER}|(word|token){_NUMBER}.*|zone|w{_NUMBER}",
        f"(?!id$){_NUMBER}",
    ],
    "trt": [
        f"{_OF_WORD}(trt|tft|tfd|tt|tvt|dwell|total({_FIX}|reading|viewing|dwell|gaze)?){_TIME}",
        f"totaldurationof{_FIX}",
    ],
    "ffd": ["fd", f"{_OF_WORD}(rt)?(fd|ffd|(durationof)?(first|initial){_FIX}?){_TIME}"],
    "gd": [f"{_OF_WORD}(rt)?(gd|gzd|fprt|fpd|gaze|first(pass|run)(reading|dwell)?){_TIME}"],
    "gpt": [f"{_OF_WORD}(rt)?(gpt|gp|rpd(inc)?|gopast|firstrungopast|regressionpath){_TIME}"],
    "nfix": [f"{_OF_WORD}((n|num|numberof|total){_FIX}(count)?|{_FIX}count|tfc|fc)"],
    "skip": [f"{_OF_WORD}(is|was)?skip(ped)?"],
    "duration": [f"(current)?{_FIX}?(dur|duration)(ms)?|fdur", "(reading)?(time|rt)?(ms)?"],
    "order": [f"(current)?{_FIX}(index|idx|id|nr|no|num|number|start|onset)"],
}
"""Names that labs give each column, the surest first, in lower case and without punctuation."""
_NUMERIC = ("word_index", *MEASURES, "duration", "order")


def columns_like(name: str, header: Iterable[str]) -> list[str]:
    """The columns whose names suggest that they hold our column `name`, the likeliest first."""
    letters = {column: re.sub(r"[\W_]", "", column.casefold()) for column in header}
    found = []
    for pattern in PATTERNS[name]:
        found += [column for column, plain in letters.items() if plain and re.fullmatch(pattern, plain)]
    return found


def likely_columns(sheet: Sheet, known: Sources) -> dict[str, list[str]]:
    """For each of ours that is not `known`: the file's columns that may hold it, the likeliest first."""
    taken = {column.casefold() for parts in known.values() for column in parts}
    likely = {}
    for name in PATTERNS:
        free = [column for column in sheet.header if column.casefold() not in taken]
        columns = [] if name in known else columns_like(name, free)
        columns = [column for column in columns if _could_hold(name, sheet, column)]
        if columns:
            likely[name] = columns
            taken.add(columns[0].casefold())
    return likely


def advise(sheet: Sheet, mapping: Mapping[str, str]) -> str:
    """The likeliest full mapping, ready to paste, and what it still lacks."""
    known = WORD_TABLE.sources(sheet, mapping)
    if sheet.has("FD") and "ffd" not in mapping:  # Beside an FD, an FFD counts the first pass only.
        known.pop("ffd", None)
    likely = likely_columns(sheet, known)
    guess = known | {name: columns[:1] for name, columns in likely.items()}
    has_measures = not guess.keys().isdisjoint(MEASURES)
    if has_measures:
        guess.pop("duration", None)
        for column in likely.get("passage", [])[1:]:  # A page's number may count only within its article.
            if _repeats_words(sheet, guess):
                guess["passage"].append(column)
    elif "duration" in guess and not _repeats_words(sheet, guess) and "order" not in guess:
        guess["trt"] = guess.pop("duration")
    if "duration" not in guess:
        guess.pop("order", None)

    options = [
        shlex.quote(f"columns.{name}={'+'.join(parts)}")
        for name, parts in guess.items()
        if name in mapping or name not in known
    ]
    lacking = [f"columns.{name}=NAME" for name in ("passage", "word") if name not in guess]
    if guess.keys().isdisjoint((*MEASURES, "duration")):
        lacking.append(f"columns.trt=NAME (or another of {', '.join(MEASURES)}; or duration, for fixations)")
    sentences = [f"Say which column is which with {'; '.join(lacking)}."] if lacking else []
    if options:
        kind = "fixation" if "duration" in guess else "word"
        lead = (
            "For the rest, check and add" if lacking else f"It seems to have a row per {kind}. Check and add"
        )
        sentences.append(f"{lead}: {' '.join(options)}")
    return " ".join(sentences)


def _could_hold(name: str, sheet: Sheet, column: str) -> bool:
    if sheet.header.count(column) > 1:
        return False
    if name not in (*_NUMERIC, "skip", "word"):
        return True
    cells = sheet.read([column])[column]
    if name == "skip":
        return are_flags(cells)
    if name == "word":
        return bool(cells.cat.categories.str.contains(r"[^0-9.,\s]").any())
    return has_numbers(cells)


def _repeats_words(sheet: Sheet, guess: Sources) -> bool:
    """Whether a reader has several rows for one word, as in a list of fixations."""
    if "word_index" not in guess:
        return False
    key = [
        column for name in ("reader", "condition", "passage", "word_index") for column in guess.get(name, [])
    ]
    return bool(sheet.read(key).duplicated().any())
