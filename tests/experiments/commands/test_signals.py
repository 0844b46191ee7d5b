"""`signals` and `likelihood`, from an export to the table and the page."""

import numpy as np
import pandas as pd
import pytest

from configs.errors import InputError
from configs.schema.likelihood import LikelihoodConfig
from configs.schema.signals import SignalsConfig
from datamodules.corpora.passages import Passage
from datamodules.corpora.qa import locate
from datamodules.corpora.questions import Question
from datamodules.corpora.snapshots import load_snapshots
from experiments.commands import likelihood, signals
from experiments.terminal import options
from experiments.word_signals import word_signals
from tests.manual.pages import blocks, commands

pytestmark = pytest.mark.usefixtures("tokenizers_loaded_once")

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def passages():
    texts = dict.fromkeys(question.passage.text for question in locate("sample", "train").read().questions)
    return {f"t{index}": text.split()[:30] for index, text in enumerate(list(texts)[:10])}


@pytest.fixture
def corpus(passages, tmp_path, monkeypatch):
    """Made-up times of two readers, which follow the column `cloze`."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    rows = [(id, *word) for id, words in passages.items() for word in enumerate(words)]
    words = pd.DataFrame(rows, columns=["passage", "word_index", "word"])
    words["cloze"], words[MARKUP] = random.random((2, len(words))).round(3)
    words["pos"] = random.choice(["noun", "verb", "other"], len(words))
    table = pd.concat([words.assign(reader=reader) for reader in "ab"], ignore_index=True)
    table["gd"] = (400 - 200 * table["cloze"] + random.normal(0, 20, len(table))).round()
    table.to_csv("gaze.csv", index=False)
    return table


def table_of(*arguments):
    return signals.run(options.parse(SignalsConfig, list(arguments))).words


def report_of(*arguments):
    return likelihood.run(options.parse(LikelihoodConfig, ["corpus=gaze.csv", "folds=5", *arguments]))


def test_a_row_for_each_word_holds_its_gaze_its_own_columns_and_its_signals(corpus, passages, tiny):
    model = str(tiny("gpt2"))
    table_of("corpus=gaze.csv", f"model={model}", "signals=[surprisal,received]", "layers=1", "heads=3")
    table = pd.read_csv("signals.csv", keep_default_na=False)
    assert list(table)[:4] == ["passage", "word_index", "word", "gd"]
    rows = table[table["passage"] == "t3"]
    assert rows["word"].tolist() == passages["t3"]
    recorded = corpus[corpus["passage"] == "t3"].groupby("word_index")
    assert rows["gd"].tolist() == recorded["gd"].mean().tolist()
    assert rows["pos"].tolist() == recorded["pos"].first().tolist()
    alone = [Question("x", Passage.from_words("x", passages["t3"]))]
    expected = word_signals(model, alone, ["surprisal", "received"])[1]
    assert rows["surprisal"].to_numpy() == pytest.approx(expected["surprisal"])
    assert rows["received"].to_numpy() == pytest.approx(expected["received"][:, -1].mean(1))
    assert rows["received_L1_H3"].to_numpy() == pytest.approx(expected["received"][:, 0, 2])


def test_readers_gives_each_readers_own_row(corpus, tiny):
    corpus.assign(surprisal=7).to_csv("gaze.csv", index=False)
    table = table_of("corpus=gaze.csv", f"model={tiny('gpt2')}", "signals=surprisal", "readers=true")
    joined = corpus.merge(table, on=["reader", "passage", "word_index"], validate="1:1")
    assert len(joined) == len(corpus) == len(table)
    assert joined["gd_x"].tolist() == joined["gd_y"].tolist()
    assert (table.groupby(["passage", "word_index"])["surprisal"].nunique() == 1).all()
    assert set(table["own_surprisal"]) == {7}


def test_a_text_needs_no_gaze_and_no_file_of_the_users_is_replaced(corpus, passages, tiny, tmp_path):
    (tmp_path / "text.txt").write_text("\n\n".join(" ".join(passages[id]) for id in ("t0", "t1")))
    table = table_of("text=text.txt", f"model={tiny('gpt2')}", "signals=entropy", "out=null")
    assert table["word"].tolist() == passages["t0"] + passages["t1"]
    assert table["passage"].unique().tolist() == ["1", "2"] and table["entropy"].min() > 0
    with pytest.raises(InputError, match="would be replaced"):
        table_of("text=text.txt", "out=gaze.csv")


def test_the_model_gets_the_question_only_where_the_readers_saw_it_first(corpus, tiny):
    asked = corpus.assign(question="What is it about?")
    pd.concat([asked.assign(condition=f"question_{when}") for when in ("first", "after")]).to_csv(
        "two.csv", index=False
    )
    arguments = f"model={tiny('gpt2')}", "signals=surprisal", "out=null"
    alone = table_of("corpus=gaze.csv", *arguments)["surprisal"].to_numpy()
    found = table_of("corpus=two.csv", *arguments).groupby("condition")["surprisal"]
    assert found.get_group("question_after").tolist() == alone.tolist()
    assert np.abs(found.get_group("question_first").to_numpy() - alone).mean() > 0.01


def test_a_runs_snapshots_come_by_step_under_the_corpuss_own_ids(train, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = train("trainer.max_steps=2", "snapshots.count=2", "snapshots.weights=true")
    snapshots = load_snapshots(run)
    question = snapshots.probe.questions[0]
    words = pd.DataFrame({"passage": "mine", "word": question.passage.words, "trt": 100})
    words.rename_axis("word_index").to_csv("gaze.csv")
    table = table_of(f"run={run}", "corpus=gaze.csv")
    assert set(table["passage"]) == {"mine"} and table["step"].unique().tolist() == snapshots.steps
    last = table[(table["step"] == snapshots.steps[-1]) & (table["question_id"] == question.id)]
    stored = snapshots.at(snapshots.steps[-1]).attention[snapshots.words["passage"] == question.id]
    assert last["cls"].to_numpy() == pytest.approx(stored[:, -1].mean(1))
    computed = table_of(f"run={run}", "corpus=gaze.csv", "signals=[cls,saliency]")
    assert computed["cls"].to_numpy() == pytest.approx(table["cls"].to_numpy(), abs=1e-3)
    assert computed["saliency"].min() > 0


def test_the_manuals_own_signal_works(corpus, passages, tiny, tmp_path):
    (tmp_path / "my_signals.py").write_text(blocks("docs/signals.md", "python")[0])
    (tmp_path / "story.txt").write_text(" ".join(passages["t0"]))
    ranks = table_of(*commands("docs/signals.md")[-1][2:], f"model={tiny('gpt2')}")["my_signals.LogRank"]
    assert ranks.between(0, np.log(50257)).all() and ranks.nunique() > 20


def test_own_columns_are_ranked_and_serve_as_controls_with_no_model(corpus):
    gains = report_of("signals=[pos,cloze]").tables["likelihood"].set_index("signal")
    assert gains.index.tolist() == ["cloze", "pos"]
    assert gains.loc["cloze", "low"] > 1 and gains.loc["pos", "delta_ll"] < 0.01
    assert report_of("signals=cloze", "controls=[cloze,pos]").ranking.gains["delta_ll"].item() == 0
    assert report_of("signals=cloze", "frequency_column=cloze").ranking.gains["delta_ll"].item() == 0


def test_the_strict_baseline_leaves_nothing_to_a_signal_that_only_marks_the_last_word(corpus):
    is_last = corpus["word_index"] == corpus["word_index"].max()
    corpus.assign(last=is_last * 1, gd=corpus["gd"] + 500 * is_last).to_csv("gaze.csv", index=False)
    assert report_of("signals=last", "spillover=0").ranking.gains["low"].item() > 0.2
    assert report_of("signals=last", "spillover=0", "baseline=strict").ranking.gains["delta_ll"].item() == 0


def test_the_page_ranks_models_and_columns_and_keeps_users_text_as_text(corpus, tiny, check_page, open_page):
    models, names = f"model=[{tiny('gpt2')},{tiny()}]", f'signals=[surprisal,cls,cloze,"{MARKUP}"]'
    report = report_of(models, names, "where_possible=true")
    saved = pd.read_csv(report.page.with_name("likelihood.csv"))
    assert list(saved) == ["model", "signal", "delta_ll", "low", "high", "p", "q"]
    assert len(saved) == 5 and saved["delta_ll"].is_monotonic_decreasing
    assert len(pd.read_csv(report.page.with_name("differences.csv"))) == 10
    assert pd.read_csv(report.page.with_name("twins.csv"))["signal"].tolist() == ["cls", "cls"]
    assert "strict" in report.notes[-1]
    check_page(report.page.absolute())
    page = open_page(report.page.absolute())
    assert "the column cloze. It improves" in page.locator(".claim").inner_text()
    assert page.get_by_role("cell", name=MARKUP, exact=True).count() == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["model=BERT", "signals=surprisal"], "cannot give surprisal. It can give: cls"),
        (
            ["model=BERT", "signals=[cls,entropy]", "where_possible=true"],
            "None of the models can give entropy",
        ),
        (["model=BERT", "signals=cls", "layers=3"], "has layers 1 to 2"),
        (["model=BERT", "signals=cls", "max_length=600"], "takes 512 at most"),
        (["model=BERT", "signals=cls", "target=trt"], "needs trt"),
        (["model=BERT", "signals=cls", "folds=11"], "Set folds=10"),
        (["model=BERT", "signals=cls", "controls=tag"], "Its own columns are: cloze"),
        (["signals=surprisal"], "Give a model for it"),
    ],
)
def test_bad_input_is_refused_before_any_model_reads(corpus, tiny, messages, arguments, message):
    with pytest.raises(InputError, match=message):
        report_of(*(argument.replace("BERT", str(tiny())) for argument in arguments))
    assert "Reading" not in messages()


def test_the_noise_ceiling_is_what_the_true_cause_of_the_times_gains(corpus):
    """Each of two readers' times is `cloze` plus noise, so nothing can do better than that column."""
    ranking = report_of("signals=cloze", "spillover=0").ranking
    worked_by_hand = np.log(1 + (200**2 / 12) / (20**2 / 2)) / 2
    assert ranking.ceiling == pytest.approx(worked_by_hand, abs=0.1)
    assert ranking.ceiling == pytest.approx(ranking.gains["delta_ll"].item(), abs=0.1)
    corpus[corpus["reader"] == "a"].to_csv("gaze.csv", index=False)
    assert report_of("signals=cloze").ranking.ceiling is None
