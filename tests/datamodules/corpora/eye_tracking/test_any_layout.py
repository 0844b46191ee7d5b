"""One random study, written in every layout and with every way of marking a skip, reads back as it was."""

import numpy as np
import pandas as pd
import pytest

from configs.schema.corpus import CorpusOptions
from datamodules.corpora.eye_tracking import read_corpus

VOCABULARY = 'the old wolf ran home None NA café "Well, 1914 over frozen river at dawn. nobody saw it'.split()
DURATIONS = ["trt", "ffd", "gd", "gpt"]
AREAS = "word_index:IA_ID word:IA_LABEL trt:IA_DWELL_TIME ffd:IA_FIRST_FIXATION_DURATION \
nfix:IA_FIXATION_COUNT gd:IA_FIRST_RUN_DWELL_TIME gpt:IA_REGRESSION_PATH_DURATION first_pass_skip:IA_SKIP"
MECO = "reader:uniform_id passage:trialid trt:dur nfix:nfix ffd:firstfix.dur gd:firstrun.dur \
gpt:firstrun.gopast skip:skip first_pass_skip:firstrun.skip mother_tongue:lang"
WORD_LAYOUTS = {
    "word table": "reader:reader passage:passage word_index:word_index word:word trt:trt ffd:ffd \
gd:gd gpt:gpt nfix:nfix first_pass_skip:first_pass_skip",
    "Data Viewer interest areas": f"reader:RECORDING_SESSION_LABEL passage:passage trial:TRIAL_INDEX {AREAS}",
    "OneStop": f"reader:participant_id one:article_batch one:article_id passage:paragraph_id \
one:difficulty_level one:question_preview {AREAS}",
    "Provo": f"reader:Participant_ID passage:Text_ID word_index:Word_Unique_ID {AREAS}",
    "GECO": "reader:PP_NR one:PART passage:TRIAL word_index:WORD_ID_WITHIN_TRIAL word:WORD \
trt:WORD_TOTAL_READING_TIME ffd:WORD_FIRST_FIXATION_DURATION gd:WORD_GAZE_DURATION gpt:WORD_GO_PAST_TIME \
nfix:WORD_FIXATION_COUNT first_pass_skip:WORD_SKIP",
    "MECO": f"word_index:ianum word:ia {MECO}",
    "MECO, release 2": f"word_index:wordnum word:word {MECO}",
    "CopCo": "one:part trial:trialId one:speechId passage:paragraphId one:sentenceId word_index:wordId \
word:word ffd:word_first_fix_dur first_gd:word_first_pass_dur first_gpt:word_go_past_time \
trt:word_total_fix_dur nfix:number_of_fixations",
    "PoTeC": "reader:reader_id passage:text_id word_index:word_index_in_text word:word trt:TFT ffd:FD \
nfix:TFC first_ffd:FFD first_gd:FPRT first_gpt:RPD_inc in_first_pass:FPF",
    "UCL": "reader:subj_nr passage:sent_nr word_index:word_pos word:word first_ffd:RTfirstfix \
first_gd:RTfirstpass first_gpt:RTgopast",
    "MoTR": "one:expr_id one:cond_id passage:para_nr word:word word_index:word_nr one:correctness \
ffd:first_duration trt:total_duration first_gd:gaze_duration first_gpt:go_past_time in_first_pass:FPFix",
    "Eyekit": "reader:participant_id passage:passage_id area:interest_area_id word:interest_area_text \
trt:total_fixation_duration ffd:initial_fixation_duration first_gd:gaze_duration nfix:number_of_fixations",
}
"""Each file's columns, as the study's name for the values and then the file's."""
FIXATION_LAYOUTS = {
    "Data Viewer fixations": "reader:RECORDING_SESSION_LABEL passage:passage order:CURRENT_FIX_INDEX \
word_index:CURRENT_FIX_INTEREST_AREA_ID word:CURRENT_FIX_INTEREST_AREA_LABEL duration:CURRENT_FIX_DURATION",
    "UCL fixations": "reader:subj_nr passage:sent_nr word_index:word_pos word:word duration:fix_duration",
}


def measures(path, durations, word):
    """Straight from the definitions."""
    visits = [step for step, fixated in enumerate(path) if fixated == word]
    if not visits:
        return dict.fromkeys([*DURATIONS, "nfix"], 0) | {"first_pass_skip": 1}
    first = visits[0]
    left = next((step for step in range(first, len(path)) if path[step] != word), len(path))
    passed = next((step for step in range(first, len(path)) if path[step] > word), len(path))
    return {
        "trt": sum(durations[step] for step in visits),
        "ffd": durations[first],
        "gd": sum(durations[first:left]),
        "gpt": sum(durations[first:passed]),
        "nfix": len(visits),
        "first_pass_skip": int(max(path[: first + 1]) > word),
    }


@pytest.fixture(
    scope="module", params=[0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))]
)
def study(request):
    """Its words and its fixations, and a generator to shuffle them with."""
    rng = np.random.default_rng(request.param)
    texts = {passage: rng.permutation(VOCABULARY)[: rng.integers(12, 18)] for passage in (2, 10, 11)}
    words, fixations = [], []
    for passage, text in texts.items():
        for reader in ("p2", "p10"):
            path = np.cumsum([1, *rng.choice([-1, 0, 1, 2, 3], 14)]).clip(1, len(text)).tolist()
            if passage == 2:  # With no flag, only a word that is read later can show a first-pass skip.
                path.insert(0, 2)
            durations = rng.integers(80, 400, len(path)).tolist()
            trial = {"reader": reader, "passage": passage, "trial": 20 - passage}
            for index, word in enumerate(text, 1):
                words.append(trial | {"word_index": index, "word": word} | measures(path, durations, index))
            for order, (index, duration) in enumerate(zip(path, durations, strict=True)):
                place = {"word_index": index, "word": text[index - 1]}
                fixations.append(trial | place | {"order": order, "duration": duration})
    words = pd.DataFrame(words)
    in_first_pass = 1 - words["first_pass_skip"]
    words = words.assign(
        **{f"first_{name}": words[name] * in_first_pass for name in ("ffd", "gd", "gpt")},
        in_first_pass=in_first_pass,
        skip=(words["nfix"] == 0).astype(int),
        area=[f"{index // 11}:{index % 11}:99" for index in words["word_index"]],
        mother_tongue=words["reader"].map({"p2": "du", "p10": "fi"}),
        one=1,
    )
    assert words["skip"].any() and (words["first_pass_skip"] > words["skip"]).any()
    return words, pd.DataFrame(fixations), rng


def write(rows, columns, folder):
    pairs = [pair.split(":") for pair in columns.split()]
    table = pd.DataFrame({theirs: rows[ours] for ours, theirs in pairs})
    folder.mkdir()
    if "reader:" in columns:
        table.to_csv(folder / "all.csv", index=False)
    else:
        for reader, own in table.groupby(rows["reader"]):
            own.to_csv(folder / f"{reader}.csv", index=False)
    return folder


def emptied(words, names):
    columns = [name for name in words if name.removeprefix("first_") in names]
    return words.assign(**{name: words[name].mask(words["skip"] == 1) for name in columns})


def assert_same(corpus, words, expected):
    """`expected` has the study's name for the values of each measure."""
    table = corpus.table
    assert sorted(corpus.measures) == sorted(expected)
    numbers = [max(map(int, id.split("_"))) for id in table["passage"]]  # Some layouts join several columns.
    assert numbers == words["passage"].tolist()
    assert table["reader"].tolist() == words["reader"].tolist()
    assert table["word"].tolist() == words["word"].tolist()
    assert table["word_index"].tolist() == (words["word_index"] - 1).tolist()
    for name, values in expected.items():
        assert table[name].tolist() == words[values].tolist(), name
    assert len(corpus.conditions) == 1


EVERY_MEASURE = {"trt": "trt", "ffd": "ffd", "gd": "first_gd", "gpt": "first_gpt", "nfix": "nfix"}
LACKING = {"MoTR": ["nfix"], "Eyekit": ["gpt"], "UCL": ["trt", "nfix"]}


@pytest.mark.parametrize("empty", [[], DURATIONS, [*DURATIONS, "nfix"]], ids=["zeros", "a count", "nothing"])
@pytest.mark.parametrize("layout", WORD_LAYOUTS)
def test_every_word_layout_loads_with_no_options(study, tmp_path, layout, empty):
    words, _, rng = study
    folder = write(
        emptied(words, empty).sample(frac=1, random_state=rng), WORD_LAYOUTS[layout], tmp_path / "x"
    )
    corpus = read_corpus([folder], CorpusOptions())
    expected = {name: values for name, values in EVERY_MEASURE.items() if name not in LACKING.get(layout, [])}
    assert corpus.layouts == (layout.partition(",")[0],)
    assert_same(corpus, words, expected | ({"ffd": "first_ffd"} if layout == "UCL" else {}))
    assert corpus.table["first_pass_skip"].tolist() == words["first_pass_skip"].tolist()


@pytest.mark.parametrize("reader", ["reader:who", ""], ids=["one file", "a file per reader"])
@pytest.mark.parametrize("mark", ["zeros", "nfix:count", "skip:missed", "first_pass_skip:passed", ""])
def test_mapped_columns_with_any_mark_of_a_skip(study, tmp_path, reader, mark):
    words, _, rng = study
    rows = (words if mark == "zeros" else emptied(words, DURATIONS)).sample(frac=1, random_state=rng)
    columns = f"{reader} passage:page word_index:at word:w trt:all ffd:early {mark.removesuffix('zeros')}"
    mapping = dict(pair.split(":") for pair in columns.split())
    corpus = read_corpus([write(rows, columns, tmp_path / "x")], CorpusOptions(columns=mapping))
    assert_same(corpus, words, {name: name for name in ("trt", "ffd", "nfix") if name in mapping})


@pytest.mark.parametrize("layout", FIXATION_LAYOUTS)
def test_fixations_give_the_same_table(study, tmp_path, layout):
    words, fixations, rng = study
    columns = FIXATION_LAYOUTS[layout]
    rows = fixations.sample(frac=1, random_state=rng) if "order:" in columns else fixations
    text = write(words.sample(frac=1, random_state=rng), WORD_LAYOUTS["word table"], tmp_path / "text")
    corpus = read_corpus([write(rows, columns, tmp_path / "x")], CorpusOptions(text=str(text / "all.csv")))
    assert corpus.layouts == (layout,)
    assert_same(corpus, words, EVERY_MEASURE)
