"""The table of corpus layouts. To add one, declare it in `LAYOUTS`."""

import pandas as pd

from datamodules.corpora.eye_tracking.layouts import dundee, zuco
from datamodules.corpora.eye_tracking.layouts.declaration import CorpusLayout
from datamodules.corpora.eye_tracking.word_table import BOX, CMCL_MEASURES, COLUMNS, OWN, constant
from datamodules.files.tables.cells import map_text, to_flags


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
    """`lang` is the text's language in the L1 data. In the L2 data it is the reader's: all read English."""
    if "language" not in cells:
        return cells
    vocabularies = [set(words.unique()) for _, words in cells.groupby("language")["word"]]
    largest = max(vocabularies, key=len)
    same_texts = all(2 * len(words & largest) > len(words) for words in vocabularies)
    return cells.rename(
        columns={"language": f"{OWN}lang" if same_texts or "condition" in cells else "condition"}
    )


_WORDS = ("word_index", "word")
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
    **{side: f"IA_{side.upper()}" for side in BOX},
}
_FIXATIONS = {
    "word_index": "CURRENT_FIX_INTEREST_AREA_ID|CURRENT_FIX_INTEREST_AREA_INDEX|word_index",
    "word": "CURRENT_FIX_INTEREST_AREA_LABEL|word",
    "duration": "CURRENT_FIX_DURATION",
    "order": "CURRENT_FIX_INDEX|CURRENT_FIX_START",
}
_DATA_VIEWERS_OWN = "IA_|IP_|TRIAL_|EYE_|INTEREST_AREA_|RECORDING_SESSION_|DATA_FILE|GROUPING_"
_ONESTOP = {
    "reader": "participant_id",
    "passage": "article_batch+article_id+paragraph_id+difficulty_level",
    "preview": "question_preview",
    "repeated": "repeated_reading_trial",
    "correct": "is_correct",
    "question": "question",
    "critical_spans": "critical_span_indices",
}
_ONESTOPS_TRIALS = ".*(answer|_RT$|span|_trial|article_|_id$)|paragraph$|list_|EXPERIMENT_|NUM_RECAL|TOP_LEFT"
_UCL = {"reader": "subj_nr", "passage": "sent_nr", "word_index": "word_pos", "word": "word"}

WORD_TABLE = CorpusLayout(
    "word table", {name: name for name in (*COLUMNS, "skip")}, ("passage", "word"), by_reader=False
)
FIXATION_TABLE = CorpusLayout("fixation table", _TRIAL_VARIABLES | _FIXATIONS, (*_WORDS, "duration"))
"""These two take any file whose columns the user maps."""

LAYOUTS = (
    CorpusLayout(
        "OneStop",
        _ONESTOP | _INTEREST_AREAS,
        ("reader", "passage", "preview", *_WORDS),
        unused=f"{_DATA_VIEWERS_OWN}|{_ONESTOPS_TRIALS}",
        adapt=_adapt_onestop,
    ),
    CorpusLayout(
        "OneStop fixations",
        _ONESTOP | _FIXATIONS,
        ("reader", "passage", "preview", *_WORDS, "duration"),
        adapt=_adapt_onestop,
    ),
    CorpusLayout(
        "Provo",
        {"reader": "Participant_ID", "passage": "Text_ID", "provo": "Word_Unique_ID"} | _INTEREST_AREAS,
        ("reader", "passage", "provo", *_WORDS),
        # Its own Word and Word_Number are damaged, and absent for the first word of a text.
        unused=f"{_DATA_VIEWERS_OWN}|Word(_Number|_Cleaned)?$",
        adapt=_adapt_provo,
    ),
    CorpusLayout(
        "Data Viewer interest areas", _TRIAL_VARIABLES | _INTEREST_AREAS, _WORDS, unused=_DATA_VIEWERS_OWN
    ),
    CorpusLayout("Data Viewer fixations", _TRIAL_VARIABLES | _FIXATIONS, (*_WORDS, "duration")),
    CorpusLayout(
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
            "first_pass_skip": "WORD_SKIP",
        },
        unused="TRIAL_|WORD_(?!POS|LENGTH|FREQ)",
    ),
    CorpusLayout(
        "MECO",
        {
            "reader": "uniform_id",
            "passage": "itemid|trialid",
            "language": "lang",
            "sentence": "sentnum",
            "word_index": "ianum|wordnum",
            "word": "ia|word",
            "trt": "dur",
            "ffd": "firstfix.dur",
            "gd": "firstrun.dur",
            "gpt": "firstrun.gopast",
            "nfix": "nfix",
            "skip": "skip",
            "first_pass_skip": "firstrun.skip",
        },
        unused=r"(firstfix|firstrun|singlefix|reg|gopast|trial|sub|blink|nrun|reread|refix|cond)(id|num|\..*)?$",
        adapt=_adapt_meco,
    ),
    CorpusLayout(
        "CopCo",
        {
            "passage": "speechId+paragraphId",
            "trial": "trialId",
            "sentence": "sentenceId",
            "word_index": "sentenceId+wordId|wordId",
            "word": "word",
            "trt": "word_total_fix_dur",
            "ffd": "word_first_fix_dur",
            "gd": "word_first_pass_dur",
            "gpt": "word_go_past_time",
            "nfix": "number_of_fixations",
        },
        unused="part$|char_IA_ids|landing_position|word_(mean|peak)_",
    ),
    CorpusLayout(
        "PoTeC",
        {
            "reader": "reader_id|reader",
            "passage": "text_id|itemid",
            "word_index": "word_index_in_text|WordIndexInText",
            "word": "word",
            "trt": "TFT",
            "ffd": "FD",  # Its FFD counts the first pass only.
            "gd": "FPRT",
            "gpt": "RPD_inc",
            "nfix": "TFC",
            "first_pass_fixation": "FPF|FFD|FPRT",
        },
        unused="(FFD|SFD|FRT|RRT|RPD_exc|RBRT|Fix|RR|FPReg|TRC_in|TRC_out|LP|SL_in|SL_out)$",
    ),
    CorpusLayout(
        "UCL",
        _UCL
        | {
            "correct": "correct",
            "ffd": "RTfirstfix",
            "gd": "RTfirstpass",
            "gpt": "RTgopast",
            "first_pass_fixation": "RTfirstfix|RTfirstpass",
        },
        unused="sent_pos|answer_time|RTrightbound",
    ),
    CorpusLayout(
        "UCL fixations", _UCL | {"duration": "fix_duration"}, ("reader", "passage", *_WORDS, "duration")
    ),
    CorpusLayout(
        "MoTR",
        {
            "passage": "expr_id+cond_id+para_nr|para_nr",
            "word_index": "word_nr",
            "word": "word",
            "correct": "correctness",
            "trt": "total_duration",
            "ffd": "first_duration",
            "gd": "gaze_duration",
            "gpt": "go_past_time",
            "first_pass_fixation": "FPFix",
        },
        unused="response_|right_bounded_rt|first_pass_duration|FPReg|RegIn_",
    ),
    CorpusLayout(
        "Eyekit",
        {
            "reader": "participant_id",
            "passage": "passage_id",
            "word_index": "interest_area_id",
            "word": "interest_area_text",
            "trt": "total_fixation_duration",
            "ffd": "initial_fixation_duration",
            "gd": "gaze_duration",
            "gpt": "go_past_duration",
            "nfix": "number_of_fixations",
        },
    ),
    CorpusLayout(
        "CMCL",
        WORD_TABLE.columns | {"passage": "sentence_id", "word_index": "word_id"},
        ("passage", *_WORDS, *CMCL_MEASURES),
        by_reader=False,
        adapt=_adapt_cmcl,
    ),
    CorpusLayout("ZuCo", file_name=r".*\.mat", parse=zuco.read_zuco),
    CorpusLayout("Dundee", file_name=dundee.FILE_NAME, parse=dundee.read_dundee),
)
