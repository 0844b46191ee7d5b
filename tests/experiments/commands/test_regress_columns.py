"""`regress` on a corpus's own columns, with no model. The gaze is made up."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from configs.errors import InputError
from configs.schema.regress import RegressConfig
from experiments.commands.regress import regress
from experiments.terminal import options

VOCABULARY = ["a", "of", "the", "was", "with", "river.", "people", "morning", "together.", "understand"]


@pytest.fixture
def words():
    """Gaze follows `cloze` and `pos`. `echo` only repeats `pos`."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"passage": np.repeat([f"{n:03}" for n in range(20)], 30), "word_index": [*range(30)] * 20}
    )
    noun = random.random(600) < 0.4
    cloze = random.random(600)
    return table.assign(
        word=random.choice(VOCABULARY, 600),
        trt=(400 - 150 * cloze + 90 * noun + random.normal(0, 30, 600)).round(),
        cloze=cloze,
        pos=np.where(noun, "NOUN", "other"),
        echo=noun + random.normal(0, 0.2, 600),
        topic="news",
    )


@pytest.fixture
def report(words, tmp_path, monkeypatch):
    monkeypatch.setattr("analysis.regression.report.RECIPES", [])

    def report(*arguments):
        words.to_csv(tmp_path / "gaze.csv", index=False)
        quick = [
            f"corpus={tmp_path / 'gaze.csv'}",
            f"out={tmp_path / 'out'}",
            "target=trt",
            "permutations=19",
        ]
        return regress(options.parse(RegressConfig, [*quick, *arguments]))

    return report


def tones(report):
    return {conclusion.subject: conclusion.tone for conclusion in report.conclusions}


def test_a_control_takes_away_the_signal_that_only_repeats_it(report):
    assert (
        tones(report("signals=[cloze,echo,pos]")).items()
        >= {"cloze": "yes", "echo": "yes", "pos": "yes"}.items()
    )
    controlled = report("signals=[cloze,echo]", "controls=[pos]")
    assert tones(controlled).items() >= {"cloze": "yes", "echo": "open"}.items()
    assert "the corpus&#39;s pos" in controlled.page.read_text()


def test_words_without_a_value_are_accounted_for_and_passages_keep_their_names(report, words):
    words.loc[:4, "cloze"] = np.nan
    tables = report("signals=[cloze]").tables
    assert tables["account"][["step", "rows"]].to_numpy().tolist() == [
        ["read", 600],
        ["words with no cloze", -5],
        ["analysed", 595],
    ]
    assert set(tables["passages"]["passage"]) == set(words["passage"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["signals=[surprisal]"], "give model=NAME. The corpus's own columns are: cloze, pos, echo, topic"),
        (["signals=[cloze]", "controls=[tag]"], "controls= names tag"),
        (["signals=[topic]"], "the same for all words of a passage"),
        (["signals=[cloze]", "model=bert"], "nothing that a model gives"),
    ],
)
def test_columns_that_cannot_serve_are_refused(report, arguments, message):
    with pytest.raises(InputError, match=message):
        report(*arguments)


def test_no_network_library_is_loaded(words, tmp_path):
    words.to_csv(tmp_path / "gaze.csv", index=False)
    program = f"""
import sys
from configs.schema.regress import RegressConfig
from experiments.commands.regress import regress
report = regress(RegressConfig(corpus=[r"{tmp_path}/gaze.csv"], signals=["cloze"], out=r"{tmp_path}/out"))
assert report.figures["figure_answer"].exists() and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
