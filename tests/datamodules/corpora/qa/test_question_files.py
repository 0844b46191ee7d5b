import json
import random
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from configs.errors import InputError
from datamodules.corpora.qa import read_questions
from datamodules.corpora.questions import Answer
from datamodules.files import limits


def parquet(rows):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_struct_array(pa.array(rows)), sink)
    return sink.getvalue().to_pybytes()


def squad(rows):
    qas = [{key: cell for key, cell in row.items() if key != "context"} for row in rows]
    qas[0]["answers"] = [{"text": "1843", "answer_start": 31}]
    return {"version": "1.1", "data": [{"paragraphs": [{"context": rows[0]["context"], "qas": qas}]}]}


FORMS = {
    "official.json": lambda rows: json.dumps(squad(rows), indent=1),
    "list.JSON": json.dumps,
    "wrapped.json": lambda rows: json.dumps({"data": rows}),
    "lines.jsonl": lambda rows: "\r\n\r\n".join(map(json.dumps, rows)),
    "lines.json": lambda rows: "\n".join(map(json.dumps, rows)),
    "marked.json": lambda rows: json.dumps(rows).encode("utf-8-sig"),
    "wide.json": lambda rows: json.dumps(rows).encode("utf-16"),
    "shouted.json": lambda rows: json.dumps([{k.upper(): v for k, v in row.items()} for row in rows]),
    "rows.parquet": parquet,
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_questions(name, save, span_row, choice_row):
    found = read_questions(save(FORMS[name]([span_row, choice_row]), name))
    span, choice = found.questions
    assert (span.id, span.text, span.answers, span.label) == ("q1", "When?", (Answer("1843", 31, 35),), None)
    assert (choice.id, choice.options, choice.label, choice.answers) == ("q2", ("Bo", "Ada", "Cy"), 1, ())
    assert span.passage is choice.passage
    assert span.passage.text == span_row["context"]
    assert not found.repairs


def test_hub_race_rows_are_numbered_within_their_passage(save):
    row = {"example_id": "middle12.txt", "article": "A b.", "question": "_", "options": ["x", "y"]}
    rows = [row | {"answer": "b"}, row | {"answer": "(A) "}, row | {"example_id": "high3.txt", "answer": "A"}]
    assert [(q.id, q.label, q.level) for q in read_questions(save(rows)).questions] == [
        ("middle12.txt-0", 1, "middle"),
        ("middle12.txt-1", 0, "middle"),
        ("high3.txt-0", 0, "high"),
    ]


def test_type_level_and_evidence(save, choice_row):
    extras = {"question_type": " CAUSE.", "level": "adv", "evidence": "Ada wrote the first program in 1843."}
    (question,) = read_questions(save([choice_row | extras])).questions
    assert (question.type, question.level, question.evidence) == ("Cause", "Adv", ((0, 36),))


@pytest.mark.parametrize(
    ("text", "start", "span", "repair"),
    [
        ("London", None, (52, 58), None),
        (1843, None, (31, 35), None),
        ("Ada lived", None, (38, 48), None),
        (" 1843", 30, (31, 35), None),
        ("ada", 38, (38, 41), "answers matched to their passage in another letter case"),
        ("Ada", 35, (38, 41), "answers moved to their text"),
        ("Ada", 2, (0, 3), "answers moved to their text"),
        ("Babbage", -8, (73, 80), "answers moved to their text"),
    ],
)
def test_answers_are_placed_and_keep_their_text(text, start, span, repair, save, span_row):
    found = read_questions(save([span_row | {"answers": [{"text": text, "answer_start": start}]}]))
    assert found.questions[0].answers == (Answer(str(text), *span),)
    assert found.repairs == ({repair: 1} if repair else {})


def test_a_whole_word_wins_over_part_of_one(save):
    row = {"context": "It is not so: no.", "question": "Is it?", "answer": "no"}
    assert read_questions(save([row])).questions[0].answers == (Answer("no", 14, 16),)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"answers": ["Ada"]}, r"occurs 2 times .* 0, 38\). Choose one with answer_start"),
        ({"answers": ["Paris"]}, "'Paris' is not in the passage"),
        ({"answers": {"text": ["Ada"], "answer_start": [0, 38]}}, "1 answer texts but 2"),
        ({"answers": [{"text": "Ada", "answer_start": "first"}]}, "answer_start is 'first'"),
        ({"answers": {"text": [], "answer_start": []}}, "no answer.*SQuAD 2.0"),
        ({"is_impossible": True}, "is_impossible.*SQuAD 2.0"),
        ({"answers": None, "answer": "B"}, "no options"),
        ({"options": ["x"], "answer": "A"}, "2 to 26"),
        ({"options": ["x", "y"], "answer": "C"}, "'C'.*from A to B"),
        ({"options": ["x", "y"], "answer": 1}, "'1'.*from A to B"),
        ({"options": ["x", "y"], "answers": None}, "no answer.*letter"),
        ({"question": " "}, "no text"),
        ({"question": "\ud83d?"}, "surrogate"),
        ({"context": None}, "no passage"),
        ({"context": ["a", "b"]}, "'context' must be text"),
        ({"context": "a " * 500_001}, "limit of 1,000,000 characters"),
    ],
)
def test_a_bad_question_is_refused_by_name(change, message, save, span_row):
    with pytest.raises(InputError, match=f"questions.json: question .*q1.*{message}"):
        read_questions(save([span_row | change]))


def test_one_faulty_question_is_dropped_and_the_rest_are_kept(save, span_row):
    found = read_questions(save([span_row, span_row | {"id": "q2", "question": ""}]))
    assert [question.id for question in found.questions] == ["q1"]
    assert found.dropped == {"q2": "it has no text. Give it 'question'."}
    assert found.repairs == {"faulty questions dropped": 1}


def test_a_run_lists_the_faulty_questions_in_dropped_json(save, span_row, train):
    further = {"id": "q3", "answers": ["1843", "in that year"]}
    path = save([span_row, span_row | {"id": "q2", "question": ""}, span_row | further])
    run = train(
        "data=squad", f"data.train={path}", f"data.val={path}", "trainer.max_steps=1", "snapshots.count=0"
    )
    dropped = json.loads((run / "dropped.json").read_text())
    assert dropped["validation"] == {"q2": "it has no text. Give it 'question'."}
    assert pq.read_table(run / "scores.parquet")["question"].to_pylist() == ["q1", "q3"]


@pytest.mark.parametrize("step", [1, -1])
def test_a_further_answer_outside_the_passage_is_kept_for_scoring(save, step):
    answers = [{"text": "花园里", "answer_start": 3}, {"text": "花园里。", "answer_start": -1}][::step]
    row = {"context": "小猫在花园里睡觉，后来回家了。", "question": "小猫在哪里睡觉？", "answers": answers}
    found = read_questions(save([row]))
    assert found.questions[0].answers == (Answer("花园里", 3, 6), Answer("花园里。", 0, 0))
    assert found.repairs == {"further answers with no place in their passage, kept for scoring": 1}


def test_a_question_outlives_evidence_that_is_not_in_its_passage(save, span_row):
    found = read_questions(save([span_row | {"evidence": "Ada sang."}]))
    assert found.questions[0].evidence == ()
    assert found.repairs["quotes of evidence that are not in their passage left out"] == 1


def test_a_file_that_is_mostly_faulty_is_refused_with_every_kind_of_fault(save, span_row):
    changes = [{}, *[{"answers": ["Paris"]}] * 8, {"question": ""}, {"context": None}]
    with pytest.raises(InputError) as refusal:
        read_questions(save([span_row | {"id": f"q{n}"} | change for n, change in enumerate(changes)]))
    for part in ("10 of its 11", "(q1): the answer 'Paris'", "3 more", "(q9): it has no text", "(q10)"):
        assert part in str(refusal.value)


def test_squad_2_is_refused_though_most_of_it_has_answers(save, span_row):
    rows = [span_row | {"id": f"q{n}"} | ({} if n % 3 else {"answers": []}) for n in range(30)]
    with pytest.raises(InputError, match=r"SQuAD 2\.0"):
        read_questions(save(rows))


def test_ids_name_one_thing_each(save, span_row):
    with pytest.raises(InputError, match=r"question 2 \(q1\): its id is used twice"):
        read_questions(save([span_row, span_row]))
    other = span_row | {"id": "q2", "context": "In 1843."}
    with pytest.raises(InputError, match="passage id p names 2 different texts"):
        read_questions(save([row | {"passage_id": "p"} for row in (span_row, other)]))


def test_new_questions_need_no_answers(save):
    row = {"context": "Some text.", "question": "What?"}
    span, choice = read_questions(
        save([row, row | {"options": ["x", "y"]}]), answers_required=False
    ).questions
    assert (span.answers, choice.options, choice.label) == ((), ("x", "y"), None)
    assert span.id != choice.id


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", "", "holds no questions"),
        ("a.json", '{"data": []}', "holds no questions"),
        ("a.json", "[1]", "expected an object"),
        ("a.json", "[" * 200_000, "broken JSON"),
        ("a.jsonl", '{}\n{}\n{"id": }', "broken JSON.*line 3"),
        ("a.json", '["é"]'.encode("latin-1"), "Save the file as UTF-8"),
        ("a.parquet", "PAR1", "not Parquet"),
        ("a.docx", "", "end in .json"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_file_is_refused_by_name(name, content, message, save):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_questions(save(content, name))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.json: cannot be read \(No such file"):
        read_questions(tmp_path / "absent.json")


def test_an_oversized_file_is_refused_unread(tmp_path):
    path = tmp_path / "huge.json"
    with path.open("wb") as file:
        file.truncate(limits.HELD_BYTES.most + 1)
    with pytest.raises(InputError, match="limit of 1,073,741,824 bytes"):
        read_questions(path)


def test_parquet_is_limited_by_what_it_unpacks_to(save, span_row, monkeypatch):
    rows = [span_row | {"id": str(number), "context": "1843 " + "a " * 500} for number in range(200)]
    monkeypatch.setattr(limits.HELD_BYTES, "most", 100_000)
    path = save(parquet(rows), "a.parquet")
    assert path.stat().st_size < 100_000
    with pytest.raises(InputError, match="limit of 100,000 bytes"):
        read_questions(path)


def assert_sound_or_refused(path):
    try:
        questions = read_questions(path).questions
    except InputError as error:
        assert path.name in str(error)
        return
    for question in questions:
        assert question.answers or 0 <= question.label < len(question.options)
        for text, start, end in question.answers[:1]:
            assert question.passage.text[start:end].casefold().split() == text.casefold().split()


@pytest.mark.parametrize("name", ["official.json", "lines.jsonl", "rows.parquet"])
def test_damaged_bytes_never_crash_a_parser(name, save, span_row, choice_row):
    content, rng = FORMS[name]([span_row, choice_row]), random.Random(0)
    for _ in range(200):
        data = bytearray(content.encode() if isinstance(content, str) else content)
        data[rng.randrange(len(data))] = rng.randrange(128)
        assert_sound_or_refused(save(bytes(data), name))


KEYS = st.sampled_from(
    "id context question answers answer answer_start text options evidence level qas data questions".split()
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "A", "Ada", "Ada wrote."]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(KEYS, VALUES, max_size=3))
def test_odd_fields_never_crash_a_parser(tmp_path_factory, change):
    path = tmp_path_factory.getbasetemp() / "odd.json"
    path.write_text(json.dumps([{"context": "Ada wrote.", "question": "Who?", "answers": ["Ada"]} | change]))
    assert_sound_or_refused(path)


def test_importing_the_parsers_is_light(request):
    heavy = "{'torch', 'datasets', 'pandas', 'pyarrow', 'pooch'}"
    code = f"import sys, datamodules.corpora.qa; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=request.config.rootpath).strip() == b"[]"


def test_questions_may_be_listed_under_their_passage(save):
    found = read_questions(save({"passage": "Bo ran.", "questions": [{"question": "Who?", "answer": "Bo"}]}))
    assert found.questions[0].answers == (Answer("Bo", 0, 2),)


@pytest.mark.parametrize("depth", [300, 480, 5000, 200_000])
def test_deep_nesting_is_refused(save, depth):
    with pytest.raises(InputError, match=r"questions\.json"):
        read_questions(save('{"data": [' * depth + "]}" * depth))
