"""Made-up files in the shapes of other labs' exports, with values worked by hand."""

import shlex

import pytest

from configs.errors import InputError
from configs.schema.corpus import CorpusOptions
from datamodules.corpora.eye_tracking import average_readers, join_questions, own_columns, read_corpus
from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Question

HEAD = "reader,passage,word_index,word,trt"
WORDS = ["Rain", "fell", "all", "night."]
FIXATIONS = (
    "RECORDING_SESSION_LABEL,TRIAL_INDEX,item,CURRENT_FIX_INTEREST_AREA_ID,CURRENT_FIX_INTEREST_AREA_LABEL,"
    "CURRENT_FIX_DURATION\n"
)
AREAS = "RECORDING_SESSION_LABEL,TRIAL_INDEX,item,IA_ID,IA_LABEL,IA_DWELL_TIME\n"


def trial(start, values, words=WORDS):
    return "".join(
        f"{start},{i},{word},{value}\n" for i, (word, value) in enumerate(zip(words, values, strict=True), 1)
    )


def study(readers=3, cell="200"):
    return "".join(
        trial(f"r{reader},{passage}", [cell] * 4) for reader in range(readers) for passage in range(12)
    )


@pytest.mark.parametrize(
    ("content", "advice", "means"),
    [
        (
            "subj,text,pos,word,Total dur (ms),fix_count\n" + trial("a,t", [",0", "400,2", ",0", "200,1"]),
            "columns.reader=subj columns.passage=text columns.word_index=pos 'columns.trt=Total dur (ms)' "
            "columns.nfix=fix_count",
            [0, 400, 0, 200],
        ),
        (
            "subj,sent,word_pos,word,fix_dur\n" + trial("1,1", [200, 100, 150, 250]) + "1,1,2,fell,100\n",
            "columns.reader=subj columns.passage=sent columns.word_index=word_pos columns.duration=fix_dur",
            [200, 200, 150, 250],
        ),
        (
            "subj,sent,word_pos,word,duration\n" + trial("1,1", [200, 0, 150, 250]),
            "columns.reader=subj columns.passage=sent columns.word_index=word_pos columns.trt=duration",
            [200, 0, 150, 250],
        ),
        (
            "pp,story,page,word_id,token,dwell\n" + trial("a,s,1", [90] * 4) + trial("a,s,2", [80] * 4),
            "columns.reader=pp columns.word=token columns.passage=story+page columns.word_index=word_id "
            "columns.trt=dwell",
            [90] * 4 + [80] * 4,
        ),
    ],
)
def test_a_refusal_proposes_a_mapping_that_works(read, average, content, advice, means):
    with pytest.raises(InputError) as refusal:
        read(content)
    assert str(refusal.value).endswith(f"Check and add: {advice}")
    columns = dict(option.removeprefix("columns.").split("=") for option in shlex.split(advice))
    assert average(content, columns=columns)["trt"].tolist() == means


def test_a_word_table_is_not_read_as_fixations(read):
    with pytest.raises(InputError, match=r"one row for each word.*columns\.trt"):
        read(f"{HEAD}\n" + trial("a,p", [200, 0, 150, 250]), columns={"duration": "trt"})


def test_a_reader_column_that_was_not_named_is_proposed(read):
    rows = trial("a,p", [200] * 4) + trial("b,p", [100] * 4)
    with pytest.raises(InputError, match=r"add columns\.reader=subject"):
        read(HEAD.replace("reader", "subject") + "\n" + rows)


def test_words_with_no_number_are_taken_in_the_order_of_the_rows(read):
    rows = [f"{reader},p,{word},200\n" for reader in "ab" for word in WORDS]
    corpus = read("reader,passage,word,trt\n" + "".join(rows))
    assert corpus.table[["word_index", "word"]].to_numpy().tolist() == [*map(list, enumerate(WORDS))] * 2
    assert corpus.repairs == {"trials with their words numbered in the order of the rows": 2}
    for ordered in (rows, sorted(rows, key=lambda row: row[2:])):
        with pytest.raises(InputError, match="repeats its words"):
            read("who,passage,word,trt\n" + "".join(ordered))


def test_a_file_for_each_reader_and_text(tmp_path):
    for reader, time in (("ann", 100), ("bob", 300)):
        for text in ("rain", "night"):
            (tmp_path / f"{reader}_{text}.csv").write_text(HEAD[7:] + "\n" + trial(text, [time] * 4))
    table = read_corpus([tmp_path], CorpusOptions()).table
    assert sorted(table["reader"].unique()) == ["ann", "bob"]
    assert set(average_readers(table, CorpusOptions())["trt"]) == {200}


def test_codes_for_correct(average, read):
    rows = f"correct,{HEAD}\n" + "".join(
        trial(f"{code},r{n},p", [100 * n] * 4) for n, code in enumerate("ce-", 1)
    )
    assert set(average(rows.replace("\ne,", "\nc,"))["trt"]) == {200}
    assert set(average(rows.replace("\nc,", "\ne,"))["trt"]) == {300}
    unknown = rows.replace("\ne,", "\nlate,")
    assert set(average(unknown, correct_only=False)["trt"]) == {200}
    with pytest.raises(InputError, match=r"'late' is neither yes nor no.*correct_only=false"):
        read(unknown)


def test_an_empty_row_is_no_skip_where_skips_have_a_mark(read):
    rows = f"{HEAD},skip\n" + trial("a,p", ["200,0", ",1", ",0", ","])
    assert read(rows).table["trt"].fillna(-1).tolist() == [200, 0, -1, -1]
    assert read(rows).repairs == {"empty rows taken as not recorded; see empty_is_skip=": 2}
    assert read(rows, empty_is_skip=True).table["trt"].fillna(-1).tolist() == [200, 0, -1, 0]


def test_a_measure_that_a_reader_lacks_gets_no_zeros_from_the_skips(average):
    rows = trial("a,p", ["200,100", "90,90", "0,", "0,"]) + trial("b,p", ["200,", "0,", "90,", "0,"])
    assert average(f"{HEAD},ffd\n{rows}")["ffd"].tolist() == [100, 90, 0, 0]


@pytest.mark.parametrize(
    ("first_pass_only", "values"), [(None, [120, 0, 0]), (True, [0, 0, 0]), (False, [120, 150, 180])]
)
def test_what_a_word_gets_that_was_read_only_later(read, first_pass_only, values):
    rows = f"{HEAD},ffd,gd,gpt,first_pass_skip\na,p,0,x,300,120,150,180,1\n"
    table = read(rows, first_pass_only=first_pass_only).table
    assert table.loc[0, ["trt", "ffd", "gd", "gpt"]].tolist() == [300, *values]


def test_masks_keep_the_corpus_measures():
    from configs.schema.gaze import GazeConfig

    assert GazeConfig().first_pass_only is False


def test_a_flag_that_marks_fixated_words_speaks_of_the_first_pass(read):
    table = read(f"{HEAD},gd,skip\n" + trial("a,p", ["200,200,0", "300,300,1", ",,1", "90,90,0"])).table
    assert table[["trt", "gd", "first_pass_skip"]].T.to_numpy().tolist() == [
        [200, 300, 0, 90],
        [200, 0, 0, 90],
        [0, 1, 1, 0],
    ]


def test_a_first_pass_measure_may_be_empty_for_a_word_that_was_read_later(read):
    cells = ["200,150,0", "300,,1", "0,,1", "90,90,0"]
    flagged = f"{HEAD},gd,skip\n" + trial("a,p", cells)
    assert read(flagged, first_pass_only=False).table["gd"].tolist() == [150, 0, 0, 90]

    plain = flagged.replace("skip", "line")
    assert read(plain).table["gd"].fillna(-1).tolist() == [150, -1, 0, 90]
    assert "columns.first_pass_fixation" in next(iter(read(plain).repairs))
    assert read(plain, columns={"first_pass_fixation": "gd"}).table["gd"].tolist() == [150, 0, 0, 90]


@pytest.mark.parametrize(
    ("header", "advice"),
    [
        ("subject_id,item_id,word_id,word,FFD,FD", "columns.word_index=word_id columns.ffd=FD"),
        ("id,sn,wn,word,gzd,tvt", "columns.passage=sn columns.word_index=wn columns.trt=tvt columns.gd=gzd"),
        (
            "Participant,Media,No,AOI,Total duration of fixations,Duration of first fixation",
            "'columns.trt=Total duration of fixations' 'columns.ffd=Duration of first fixation'",
        ),
    ],
)
def test_other_names_for_the_columns_are_proposed(read, header, advice):
    with pytest.raises(InputError, match=f"row per word.*{advice}$"):
        read(f"{header}\n" + trial("a,p", ["100,200"] * 4))


@pytest.fixture
def texts(tmp_path):
    screens = [("title", "Now a new story"), ("story", "Then a new cook came"), ("again", "Now a new story")]
    rows = [
        trial(f"r,{n},{id}", [0] * len(text.split()), text.split()) for n, (id, text) in enumerate(screens)
    ]
    (tmp_path / "areas.csv").write_text(AREAS + "".join(rows))
    return str(tmp_path / "areas.csv")


def test_the_text_is_found_by_its_id(read, texts):
    rows = "".join(f"r,{n},{id},2,a,100\nr,{n},{id},3,new,150\n" for n, id in enumerate(["again", "story"]))
    table = read(FIXATIONS + rows, columns={"passage": "item"}, text=texts).table
    assert " ".join(table["word"]) == "Now a new story Then a new cook came"


def test_no_text_is_picked_on_a_tie(read, texts):
    rows = "r,1,x,2,a,100\nr,1,x,3,new,150\n"
    with pytest.raises(InputError, match=r"'a new' fit two texts.*columns\.passage"):
        read(FIXATIONS + rows, text=texts)
    # Another reader of the same passage settles it.
    table = read(FIXATIONS + rows + "s,1,x,4,cook,90\n", columns={"passage": "item"}, text=texts).table
    assert table["word"].tolist() == "Then a new cook came".split() * 2


@pytest.mark.parametrize(
    ("content", "repair"),
    [
        (
            f"{HEAD}\n" + study().replace("200", "99999999", 1),
            "values of trt above 90,000 taken as not recorded",
        ),
        (
            f"{HEAD},ffd\n" + study(cell="200,100").replace("200,100", "50,100", 1),
            "rows with ffd above trt taken as not recorded",
        ),
        (
            f"{HEAD}\n" + study().replace("r0,1,", "r0,001,"),
            "passage ids joined with one that differs only in its zeros",
        ),
        (
            f"{HEAD}\n" + study(10) + trial("late,0", [900] * 4, "Some other text here".split()),
            "trials with another text than their passage's dropped",
        ),
    ],
    ids=["a code", "ffd above trt", "001", "a stray trial"],
)
def test_a_slip_is_repaired_and_counted(read, average, content, repair):
    assert read(content).repairs == {repair: 1}
    assert average(content)["trt"].tolist() == [200] * 48


def test_fixprop_in_percent_becomes_a_share(read):
    assert read("passage,word_index,word,fixprop\n" + trial("p", [80, 0, 100, 25])).table[
        "fixprop"
    ].tolist() == [
        0.8,
        0,
        1,
        0.25,
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{HEAD}\n" + study() + trial("slow,1", [0.2] * 4), "0.2 for reader slow but 200 for reader r0"),
        (f"{HEAD},ffd\n" + study(cell="100,200"), "row 2, column ffd: 200 is above the word's total time"),
        (
            f"{HEAD},fixprop\n" + study(cell="200,0.8").replace("0.8", "80", 1),
            "column fixprop: 80 is no share",
        ),
        (f"{HEAD},TRT\n" + study(cell="200,100"), "trt and TRT both seem to hold trt"),
        (f"{HEAD}\n" + trial("1,p", [200] * 4) + trial("01,q", [200] * 4), "'1' and '01' differ only"),
    ],
    ids=["seconds", "ffd above trt", "fixprop", "two columns", "two readers or one"],
)
def test_an_impossible_table_is_refused_by_name(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_either_of_two_like_columns_can_be_chosen(read):
    table = read(f"{HEAD},TRT\na,p,0,x,200,100\n", columns={"trt": "TRT"}).table
    assert table.loc[0, ["trt", "own_trt"]].tolist() == [100, 200]


def test_own_columns_reach_the_averages_and_the_join(read):
    rows = trial("a,p", ["200,0.1,NOUN,left,007"] * 4) + trial("b,p", ["100,0.1,NOUN,right,007"] * 4)
    corpus = read(f"{HEAD},cloze,POS,eye,item\n{rows}")
    averaged = average_readers(corpus.table, CorpusOptions())
    words = join_questions(averaged, [Question("q", Passage("p", "The Rain fell all night."))]).words
    assert own_columns(corpus.table) == own_columns(words) == ["cloze", "POS", "eye", "own_item"]
    assert words.loc[1, own_columns(words)].tolist() == [0.1, "NOUN", "", "007"]
    assert words.loc[1, ["item", "item_index"]].tolist() == ["p", 0]


def test_the_account_adds_up(read):
    twelve = [f"w{number}" for number in range(12)]
    rows = [
        trial("a,first,1,p", [200] * 12, twelve),
        "a,first,1,p,1,w0,200\n",
        trial("b,first,1,p", [0] * 12, twelve),
        trial("c,first,0,p", [200] * 12, twelve),
        trial("a,after,1,p", [200] * 12, twelve),
    ]
    head = "RECORDING_SESSION_LABEL,condition,correct,passage,IA_ID,IA_LABEL,IA_DWELL_TIME\n"
    corpus = read(head + "".join(rows), condition="first")
    assert corpus.account.table().to_numpy().tolist() == [
        ["read", 49, 4, 3],
        ["trials with no fixation on a word", -12, -1, -1],
        ["other conditions", -12, -1, 0],
        ["duplicate rows", -1, 0, 0],
        ["trials with a wrong answer", -12, -1, -1],
        ["kept", 12, 1, 1],
    ]
    assert not corpus.other_repairs


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Вечером старик пошёл в город, потому что хотел навестить дочь."),
        ("gbk", "老人 晚上 进城 去了， 因为 他 想 看望 他的 女儿。"),
        ("cp1252", "Die Fähre legt mittags ab, weil der Kapitän noch frühstücken möchte."),
    ],
)
def test_older_encodings_are_found(read, encoding, text):
    content = f"{HEAD}\n" + trial("a,p", [200] * len(text.split()), [f'"{word}"' for word in text.split()])
    assert " ".join(read(content, encoding=encoding).table["word"]) == text


def test_an_encoding_can_be_named(tmp_path):
    (tmp_path / "gaze.csv").write_text(f"{HEAD}\na,p,0,ő,200\n", "cp1250")
    assert read_corpus([tmp_path / "gaze.csv"], CorpusOptions(encoding="cp1250")).table["word"][0] == "ő"
