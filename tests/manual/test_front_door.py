"""`import gazetune`, and the examples in its docstrings."""

import doctest
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gazetune
from configs.schema.answer import AnswerConfig
from datamodules.corpora.qa import locate
from experiments.terminal.options import parse
from gazetune.api_page import api_page
from gazetune.arguments import arguments
from lightning_modules.model_files import ModelFiles

ROOT = Path(__file__).parents[2]
STORY = "The ferry leaves at noon, and it is never late."


@pytest.fixture
def examples_folder(tmp_path, monkeypatch, tiny):
    """The files that the examples name, with made-up gaze, and tiny models behind the presets."""
    find = ModelFiles.find
    stand_ins = {"google-bert/bert-base-cased": tiny("bert"), "openai-community/gpt2": tiny("gpt2")}
    monkeypatch.setattr(ModelFiles, "find", lambda name, *rest: find(str(stand_ins.get(name, name)), *rest))
    monkeypatch.chdir(tmp_path)
    Path("story.txt").write_text(STORY)
    question = {"id": "q", "context": STORY, "question": "When?", "answers": ["noon"]}
    Path("questions.json").write_text(json.dumps([question]))
    texts = dict.fromkeys(question.passage.text for question in locate("sample", "train").read().questions)
    passages = pd.Series([f"{STORY} {text}".split() for text in list(texts)[:10]], name="word")
    words = passages.explode().rename_axis("passage").reset_index()
    noise = np.random.default_rng(0).uniform(0, 99, len(words))
    words["word_index"], words["trt"] = (
        words.groupby("passage").cumcount(),
        30 * words["word"].str.len() + noise,
    )
    words.to_csv("gaze.csv", index=False)


def test_the_examples_in_the_docstrings_run(examples_folder):
    runner = doctest.DocTestRunner()
    names = sorted(gazetune.__all__, key=lambda name: name != "train")  # The others use its run.
    for documented in [gazetune, *(getattr(gazetune, name) for name in names)]:
        runner.run(doctest.DocTestParser().get_doctest(documented.__doc__, {"gazetune": gazetune}, "", "", 0))
    assert (runner.failures, runner.tries > 15) == (0, True)


def test_the_api_page_is_current():
    assert (ROOT / "docs/api.md").read_text() == api_page()


def test_importing_it_loads_nothing_heavy():
    code = "import gazetune, sys; print({'torch', 'pandas', 'hydra'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == "set()"


def test_values_reach_the_config_as_they_were_given():
    options = ["Noon, or later", 'a "b": ${c}', "é\\n", "1"]
    keys = {"run": Path("a b"), "passage": "x=[1]", "options": options, "gaze__correct_only": False}
    config = parse(AnswerConfig, arguments(keys | {"gaze": {"condition": None, "columns.trt": "Dwell"}}))
    assert (config.run, config.passage, config.options) == ("a b", "x=[1]", options)
    assert (config.gaze.correct_only, config.gaze.condition, config.gaze.columns) == (
        False,
        None,
        {"trt": "Dwell"},
    )


def test_a_wrong_name_or_key_is_answered_with_the_right_ones():
    with pytest.raises(AttributeError, match=r"It has: .*regress"):
        gazetune.regression  # noqa: B018
    with pytest.raises(gazetune.InputError, match="Did you mean corpus"):
        gazetune.inspect(korpus="gaze.csv")
