"""What each kind of file calls the word table's columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from configs.errors import InputError
from datamodules.corpora.eye_tracking.word_table import COLUMNS, MEASURES, constant
from datamodules.files.tables.cells import map_text, to_flags
from datamodules.files.tables.sheet import Sheet

FIXATION_COLUMNS = ("duration", "order")
NAMES = (*COLUMNS, "trial", *FIXATION_COLUMNS)
"""What `columns` can map. A trial is one reader's one reading of a passage."""


@dataclass(frozen=True)
class Layout:
    name: str
    columns: dict[str, str]
    """Our name to the file's. `a|b` is the first that the file has, and `a+b` joins the cells of both."""
    required: tuple[str, ...] = ("reader", "passage", "word_index", "word")
    blank_is_skip: bool = True
    """Whether an empty measure means "never fixated", not "not recorded"."""
    adapt: Callable[[pd.DataFrame], pd.DataFrame] = lambda cells: cells
    """What is peculiar to the corpus, done while the cells are still text."""

    def sources(self, sheet: Sheet, overrides: Mapping[str, str]) -> dict[str, list[str]]:
        """The file's columns behind each of ours."""
        found = {}
        for name, choices in self.columns.items():
            if usable := [c.split("+") for c in choices.split("|") if all(map(sheet.has, c.split("+")))]:
                found[name] = usable[0]
        chosen = {name: [text] if sheet.has(text) else text.split("+") for name, text in overrides.items()}
        taken = {parts[0].casefold() for name, parts in chosen.items() if name in MEASURES and parts}
        return {name: parts for name, parts in found.items() if parts[0].casefold() not in taken} | chosen

    def lacks(self, sources: Mapping[str, list[str]]) -> list[str]:
        lacking = [self.columns[name].replace("|", " or ") for name in self.required if name not in sources]
        measures = [self.columns[name] for name in MEASURES if name in self.columns]
        if measures and not sources.keys() & MEASURES:
            lacking.append(f"one of {'/'.join(measures)}")
        return lacking


def _adapt_onestop(cells: pd.DataFrame) -> pd.DataFrame:
    if "condition" not in cells:
        repeated = to_flags(cells["repeated"]) == 1 if "repeated" in cells else 0
        codes = (to_flags(cells["preview"]) == 1).astype(int) + 2 * repeated
        names = ["question_after", "question_first", "question_after_repeated", "question_first_repeated"]
        cells["condition"] = pd.Categorical.from_codes(codes, names)
    return cells


def _adapt_provo(cells: pd.DataFrame) -> pd.DataFrame:
    # Its Latin-1 holds a Macintosh's apostrophes and dashes.
    return cells.assign(word=map_text(cells["word"], lambda word: word.replace("Õ", "’").replace("Ñ", "—")))


def _adapt_cmcl(cells: pd.DataFrame) -> pd.DataFrame:
    words = map_text(cells["word"], lambda word: word.strip().removesuffix("<EOS>"))
    return cells.assign(word=words, unit=cells.get("unit", constant("cmcl", len(cells))))


def _adapt_meco(cells: pd.DataFrame) -> pd.DataFrame:
    if "language" in cells and cells["language"].nunique() > 1 and "condition" not in cells:
        cells["condition"] = cells["language"]  # The same trial number is another text in each language.
    return cells


_TRIAL_VARIABLES = {
    "reader": "reader|participant_id|RECORDING_SESSION_LABEL|DATA_FILE",
    # Never TRIAL_INDEX, which is the order of presentation and differs between readers.
    "passage": "passage|passage_id|Text_ID",
    "trial": "TRIAL_INDEX|TRIAL_LABEL",
    "correct": "correct|is_correct",
    **{name: name for name in ("condition", "question", "question_type", "relevance")},
}
_INTEREST_AREAS = {
    "word_index": "IA_ID",
    "word": "IA_LABEL",
    "trt": "IA_DWELL_TIME",
    "ffd": "IA_FIRST_FIXATION_DURATION",
    "gd": "IA_FIRST_RUN_DWELL_TIME",
    "gpt": "IA_REGRESSION_PATH_DURATION",
    "nfix": "IA_FIXATION_COUNT",
    "first_pass_skip": "IA_SKIP",
    **{side: f"IA_{side.upper()}" for side in ("left", "top", "right", "bottom")},
}
_FIXATIONS = {
    "word_index": "CURRENT_FIX_INTEREST_AREA_ID|CURRENT_FIX_INTEREST_AREA_INDEX",
    "word": "CURRENT_FIX_INTEREST_AREA_LABEL",
    "duration": "CURRENT_FIX_DURATION",
    "order": "CURRENT_FIX_INDEX|CURRENT_FIX_START",
}
_ONESTOP = {
    "reader": "participant_id",
    "passage": "article_batch+article_id+paragraph_id+difficulty_level",
    "preview": "question_preview",
    "repeated": "repeated_reading_trial",
    "correct": "is_correct",
    "question": "question",
    "critical_spans": "critical_span_indices",
}
_WORD = ("word_index", "word")

WORD_TABLE = Layout("word table", {name: name for name in COLUMNS}, ("passage", *_WORD), blank_is_skip=False)
WORD_LIST = Layout("word list", {name: name for name in ("passage", *_WORD)}, ("passage", *_WORD))
DATA_VIEWER = Layout("Data Viewer interest areas", _TRIAL_VARIABLES | _INTEREST_AREAS, ("reader", *_WORD))
FIXATION_REPORT = Layout(
    "Data Viewer fixations", _TRIAL_VARIABLES | _FIXATIONS, ("reader", *_WORD, "duration")
)

LAYOUTS = (
    Layout(
        "OneStop", _ONESTOP | _INTEREST_AREAS, ("reader", "passage", "preview", *_WORD), adapt=_adapt_onestop
    ),
    Layout(
        "OneStop fixations",
        _ONESTOP | _FIXATIONS,
        ("reader", "passage", "preview", *_WORD, "duration"),
        adapt=_adapt_onestop,
    ),
    Layout(
        "Provo",
        # Its own Word and Word_Number are damaged, and absent for the first word of a text.
        {"reader": "Participant_ID", "passage": "Text_ID", "provo": "Word_Unique_ID"} | _INTEREST_AREAS,
        ("reader", "passage", "provo", *_WORD),
        adapt=_adapt_provo,
    ),
    DATA_VIEWER,
    FIXATION_REPORT,
    Layout(
        "GECO",
        {
            "reader": "PP_NR",
            "passage": "PART+TRIAL",
            "word_index": "WORD_ID_WITHIN_TRIAL",
            "word": "WORD",
            "trt": "WORD_TOTAL_READING_TIME",
            "ffd": "WORD_FIRST_FIXATION_DURATION",
            "gd": "WORD_GAZE_DURATION",
            "gpt": "WORD_GO_PAST_TIME",
            "nfix": "WORD_FIXATION_COUNT",
        },
    ),
    Layout(
        "MECO",
        {
            "reader": "uniform_id",
            "passage": "trialid",
            "language": "lang",
            "sentence": "sentnum",
            "word_index": "ianum",
            "word": "ia",
            "trt": "dur",
            "ffd": "firstfix.dur",
            "gd": "firstrun.dur",
            "gpt": "firstrun.gopast",
            "nfix": "nfix",
            "first_pass_skip": "firstrun.skip",
        },
        adapt=_adapt_meco,
    ),
    WORD_TABLE,
    Layout(
        "CMCL",
        WORD_TABLE.columns | {"passage": "sentence_id", "word_index": "word_id"},
        ("passage", *_WORD, "nfix", "ffd", "gpt", "trt", "fixprop"),
        blank_is_skip=False,
        adapt=_adapt_cmcl,
    ),
)


def known_columns(overrides: Mapping[str, str]) -> set[str]:
    """Every name that could be in a header."""
    texts = [*(text for layout in LAYOUTS for text in layout.columns.values()), *overrides.values()]
    return {name for text in texts for name in (text, *text.replace("|", "+").split("+"))}


def recognise(
    sheet: Sheet, overrides: Mapping[str, str], layouts: Sequence[Layout]
) -> tuple[Layout, dict[str, list[str]]]:
    """The first layout that fits, and the file's columns behind each of ours."""
    for name, text in overrides.items():
        if name not in NAMES:
            raise InputError(f"columns.{name} names no column of ours. Choose from: {', '.join(NAMES)}.")
        if not sheet.has(text) and not all(map(sheet.has, text.split("+"))):
            raise InputError(f"it has no column {text}, for columns.{name}. {sheet.describe()}")
    options = [(layout, layout.sources(sheet, overrides)) for layout in layouts]
    if fitting := [(layout, sources) for layout, sources in options if not layout.lacks(sources)]:
        # Where the mapping alone makes a layout fit, that layout's habits say nothing about the file.
        native = [fit for fit in fitting if fit[0].sources(sheet, {}).keys() >= {"word_index", "word"}]
        wanted = FIXATION_REPORT if "duration" in overrides else WORD_TABLE
        if chosen := native or [fit for fit in fitting if fit[0] is wanted]:
            return chosen[0]
    general = [option for option in options if option[0] in (WORD_TABLE, DATA_VIEWER, FIXATION_REPORT)]
    nearest, sources = min(reversed(general), key=lambda option: len(option[0].lacks(option[1])))
    raise InputError(
        f"it is in no known layout. {sheet.describe()} Read as '{nearest.name}', it still needs: "
        f"{'; '.join(nearest.lacks(sources))}. Name your own columns, as in columns.trt=NAME."
    )
