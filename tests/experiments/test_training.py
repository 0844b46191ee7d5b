import json
import shutil

import lightning as L
import numpy as np
import pandas as pd
import pytest
import torch
import transformers
import yaml
from filelock import FileLock

from configs.errors import InputError
from datamodules.corpora.qa import locate
from datamodules.corpora.qa.sources import SAMPLE
from datamodules.corpora.snapshots import load_snapshots
from experiments.compose import model_name
from experiments.reader import load_reader
from experiments.runs.fitting import Fitting
from lightning_modules.backbone.network import Backbone
from lightning_modules.tasks.span import SpanModule


def read(path):
    return json.loads(path.read_text())


def test_the_run_folder(train, messages):
    run = train("mask=augmented_ffd", "snapshots.weights=true")
    metrics, scores = read(run / "metrics.json"), pd.read_parquet(run / "scores.parquet")
    for name in ("exact_match", "f1", "recall", "comprehensiveness"):
        assert metrics[name] == pytest.approx(scores[name].mean())
    assert list(read(run / "predictions.json")) == scores["question"].tolist()
    assert yaml.safe_load((run / "config.yaml").read_text())["mask"]["name"] == "augmented_ffd"
    assert read(run / "run.json")["versions"]["torch"].split("+")[0] == torch.__version__.split("+")[0]
    assert transformers.AutoModel.from_pretrained(run / "model").config.hidden_size == 32
    assert not (run / "checkpoint.ckpt").exists()
    assert "bundled sample" in messages()
    assert "data=squad" in messages()
    assert "spans 0.9" in messages()

    snapshots = load_snapshots(run)
    assert snapshots.steps == [0, 1, 6]
    assert snapshots.at(6).scores["f1"] == pytest.approx(metrics["f1"])
    assert snapshots.at(6).attention.shape == (len(snapshots.words), 2, 4)
    for step in snapshots.steps:  # With the bias off, and from the weights of that step.
        again = load_reader(run, step=step, precision="32-true").attention(snapshots.probe.questions)[1]
        np.testing.assert_allclose(snapshots.at(step).attention, again, atol=1e-6)


def test_training_equals_a_plain_loop_on_the_stock_model(train, tiny, weights):
    """All 4 questions make one batch, so the order plays no part."""
    run = train("data.limit=4", "model.dropout=0", "warmup=2", "weight_decay=0.5", "trainer.max_steps=4")
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(tiny())
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny())
    groups = [
        {"params": [p for p in model.parameters() if (p.ndim > 1) == decays]} for decays in (True, False)
    ]
    optimizer = torch.optim.AdamW([groups[0] | {"weight_decay": 0.5}, groups[1]], lr=1e-3, weight_decay=0)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, 2, 4)
    for _ in range(4):
        for question in locate("sample", "train").read().questions[:4]:
            inputs = tokenizer(question.text, question.passage.text, return_tensors="pt")
            _, start, end = question.answers[0]
            first, last = (torch.tensor([inputs.char_to_token(0, at, 1)]) for at in (start, end - 1))
            (model(**inputs, start_positions=first, end_positions=last).loss / 4).backward()
        assert torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0) > 1
        optimizer.step(), optimizer.zero_grad(), schedule.step()
    ours = weights(run)
    for name, expected in model.base_model.state_dict().items():
        if expected.ndim > 1:  # Some biases have no true gradient, and Adam magnifies their rounding noise.
            torch.testing.assert_close(ours[name], expected, atol=2e-5, rtol=0, msg=name)


@pytest.mark.parametrize("data", ["sample", pytest.param("sample_choice", marks=pytest.mark.slow)])
def test_snapshots_and_validation_leave_the_weights_identical(train, weights, data):
    common = f"data={data}", "mask=learned_trt", "trainer.precision=bf16-mixed"
    watched, plain = train(*common, "trainer.val_check_interval=2"), train(*common, "snapshots.count=0")
    torch.testing.assert_close(weights(watched), weights(plain), atol=0, rtol=0)
    assert pd.read_csv(watched / "history.csv").filter(like="val/").dropna().shape[0] == 3
    assert pd.read_csv(plain / "gains.csv")["gain"].abs().min() > 0
    assert (plain / "gains.png").exists()


@pytest.mark.parametrize("data", ["sample", "sample_choice"])
def test_a_snapshot_and_its_score_share_a_pass_where_they_share_the_bias(train, monkeypatch, data):
    forward, inputs = Backbone.forward, []

    def counting(self, batch, *arguments, **options):
        inputs.append(len(batch.lengths))
        return forward(self, batch, *arguments, **options)

    def snapshot(*arguments):
        inputs.clear()
        run = train(f"data={data}", "fit=false", "snapshots.size=1000", *arguments)
        (taken,) = (snapshots := load_snapshots(run))
        metrics = json.loads((run / "metrics.json").read_text())
        assert taken.scores == pytest.approx({name: metrics[name] for name in taken.scores}) != {}
        return taken.attention, sum(inputs), snapshots.words["passage"].nunique()

    monkeypatch.setattr(Backbone, "forward", counting)
    masked, inputs_of_two_passes, questions = snapshot("mask=standard_trt")
    plain, inputs_of_one, _ = snapshot("mask=none")
    biased, inputs_with_bias, _ = snapshot("mask=standard_trt", "snapshots.bias=true")
    np.testing.assert_allclose(plain, masked, atol=1e-6)
    assert not np.allclose(biased, masked, atol=1e-3, equal_nan=True)
    assert inputs_of_one == inputs_with_bias == inputs_of_two_passes - questions


def test_dropout_is_on_at_every_step(train, monkeypatch):
    modes = []

    class Watch(L.Callback):
        def on_train_batch_start(self, trainer, module, *unused):
            modes.append(all(part.training for part in module.modules()))

    callbacks = Fitting._callbacks
    monkeypatch.setattr(Fitting, "_callbacks", lambda self: [*callbacks(self), Watch()])
    train("trainer.val_check_interval=2")
    assert modes == [True] * 6


@pytest.mark.parametrize("data", ["sample", "sample_choice"])
def test_accumulation_keeps_the_loss(train, tmp_path, data):
    common = f"data={data}", "model.dropout=0", "mask=auxiliary_ffd", "trainer.log_every_n_steps=1"
    whole, split = (
        pd.read_csv(
            train(*common, f"trainer.accumulate_grad_batches={n}", f"run_dir={tmp_path / n}") / "history.csv"
        )
        for n in "13"
    )
    pd.testing.assert_frame_equal(whole.filter(like="train/"), split.filter(like="train/"), rtol=1e-4)


@pytest.mark.parametrize("family", ["bert", "albert", "roberta"])
@pytest.mark.parametrize(("data", "score"), [("sample", "exact_match"), ("sample_choice", "accuracy")])
def test_a_tiny_set_is_overfitted(train, tiny, family, data, score):
    files = [f"data.{split}={SAMPLE / 'train.json'}" for split in ("train", "val")]
    recipe = "data.limit=4", "trainer.max_steps=40", "lr=5e-3", "model.dropout=0", "snapshots.count=0"
    run = train(f"model.name={tiny(family)}", f"data={data}", "mask=weakened_ffd", *files, *recipe)
    metrics = read(run / "metrics.json")
    assert (metrics[score], metrics[f"{score}/seen"], metrics["questions/seen"]) == (100, 100, 4)


def test_the_auxiliary_loss_pulls_attention_toward_gaze(train):
    run = train(
        "mask=auxiliary_trt", "mask.auxiliary=20", "trainer.max_steps=20", "lr=5e-3", "snapshots.count=0"
    )
    loss = pd.read_csv(run / "history.csv")["train/auxiliary_loss"]
    assert loss.iloc[-1] < loss.iloc[0] / 2


def test_race_is_scored_by_level_and_by_tagged_type(train, tmp_path, messages):
    for split, level in [("train", "high"), ("dev", "high"), ("dev", "middle")]:
        (folder := tmp_path / "RACE" / split / level).mkdir(parents=True)
        article = {
            "id": f"{level}1.txt",
            "article": f"A {split} text for the {level} school.",
            "questions": ["What is the best title?", "The school is _ ."],
            "options": [["Text", "School", "No"], ["high", "middle"]],
            "answers": ["A", "B"],
        }
        (folder / "1.txt").write_text(json.dumps(article))
    metrics = read(train("data=race", f"data.path={tmp_path}", "lr=0", "model.dropout=0") / "metrics.json")
    assert metrics["accuracy"] == (metrics["accuracy/level/high"] + metrics["accuracy/level/middle"]) / 2
    assert metrics["questions/tagged/Title"] == metrics["questions/tagged/Fact"] == 2
    assert "guessing gives 0.896" in messages()


@pytest.mark.parametrize(("data", "other"), [("sample", "choice"), ("sample_choice", "span")])
def test_a_probe_in_the_other_format_gives_attention_and_no_score(train, sample, tmp_path, data, other):
    rows = [
        {"id": q.id, "context": q.passage.text, "question": q.text}
        | (
            {"options": q.options, "answer": "B"}
            if q.options
            else {"answers": [{"text": q.answer_text, "answer_start": q.answers[0].start}]}
        )
        for q in sample[other]
    ]
    (tmp_path / "probe.json").write_text(json.dumps(rows))
    snapshots = load_snapshots(
        train(f"data={data}", "fit=false", f"snapshots.questions={tmp_path / 'probe.json'}")
    )
    (snapshot,) = snapshots
    assert snapshots.words["passage"].unique().tolist() == [question.id for question in sample[other]]
    assert (snapshot.step, snapshot.scores, np.isfinite(snapshot.attention).all()) == (0, {}, True)


def test_a_finished_run_is_skipped_and_no_other_takes_its_folder(train, tmp_path):
    run = train(f"run_dir={tmp_path / 'run'}")
    written = {path: path.stat().st_mtime_ns for path in run.rglob("*")}
    train(f"run_dir={run}")
    with pytest.raises(InputError, match=r"lr: 0.001 there, 0.01 now"):
        train(f"run_dir={run}", "lr=1e-2")
    with pytest.raises(InputError, match="neither empty nor a run folder"):
        train(f"run_dir={tmp_path}")
    assert written == {path: path.stat().st_mtime_ns for path in run.rglob("*")}


def test_two_processes_cannot_take_one_folder(train, tmp_path):
    with FileLock(tmp_path / "run/.lock"), pytest.raises(InputError, match="Another process"):
        train(f"run_dir={tmp_path / 'run'}")


def test_changed_data_gaze_or_tokenizer_never_meets_a_stale_cache(train, tiny, tmp_path):
    def scored(word, peak, model):
        row = {"id": "q", "context": f"one {word} three", "question": "What?", "answers": [{"text": "one"}]}
        (tmp_path / "data.json").write_text(json.dumps([row]))
        (tmp_path / "gaze.csv").write_text(
            f"passage,word_index,word,trt\nq,0,one,200\nq,1,{word},{peak}\nq,2,three,200\n"
        )
        files = (
            f"data.val={tmp_path / 'data.json'}",
            f"gaze.path={tmp_path / 'gaze.csv'}",
            f"model.name={model}",
        )
        run = train("data=squad", "fit=false", "mask=standard_trt", "snapshots.bias=true", *files)
        snapshots = load_snapshots(run)
        return snapshots.words["tokens"][1], snapshots.at(0).attention[1].sum()

    shutil.copytree(tiny(), model := tmp_path / "model")
    first = scored("Paris", 200, model)
    assert scored("Paris", 900, model)[1] > first[1]
    assert scored("Parisology", 200, model)[0] > first[0] == 1
    transformers.AutoTokenizer.from_pretrained(model, do_lower_case=True).save_pretrained(model)
    assert scored("Paris", 200, model)[0] > 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("data=squad data.path=nowhere", "nowhere does not exist"),
        ("data=squad data.train=broken.json data.val=broken.json", "broken.json"),
        ("data=squad data.train=empty.json data.val=empty.json", "empty.json"),
        ("snapshots.questions=broken.json", "broken.json"),
        ("data.val=empty.json", "both data.train and data.val"),
        ("mask=standard_trt gaze.path=negative.csv", "negative"),
        ("mask=standard_trt gaze.path=other.csv", "no measured gaze"),
        ("mask=standard_trt mask.heads=[4]", "heads 0 to 3"),
        ("mask=standard_trt mask._target_=odd_hooks.Short", r"returned \[7, 100\] for gaze of \[7, 101\]"),
        ("mask=standard_trt mask._target_=odd_hooks.Silent", "returned NoneType"),
        ("mask=standard_trt mask._target_=odd_hooks.Short mask.options.wdth=3", "do not fit Short.*wdth"),
        ("data=race data.level=high data.train=empty.json data.val=empty.json", "level=high does not apply"),
        ("max_length=600", "512 at most"),
        ("model.name=./nowhere", "not a model folder"),
        ("mask=standard_trt mask._target_=nowhere.Hook", "no such module"),
        ("gaze=roberta gaze.checkpoint=.", "not a model folder"),
    ],
)
def test_bad_input_is_named_before_a_folder_is_made(train, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "odd_hooks.py").write_text(
        "from lightning_modules.hooks import BiasHook\n"
        "class Short(BiasHook):\n    def forward(self, gaze, present): return gaze[:, 1:]\n"
        "class Silent(BiasHook):\n    def forward(self, gaze, present): pass\n"
    )
    (tmp_path / "broken.json").write_text('{"data": [')
    (tmp_path / "empty.json").write_text('{"data": []}')
    (tmp_path / "negative.csv").write_text("passage,word_index,word,trt\np,0,a,200\np,1,b,-200\n")
    (tmp_path / "other.csv").write_text("passage,word_index,word,trt\np,0,a,200\np,1,b,200\n")
    with pytest.raises(InputError, match=message):
        train(*arguments.split())
    assert not (tmp_path / "runs").exists()


def test_without_a_network_an_uncached_model_is_named(command, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    assert "hub cannot be reached" in command("train.py", "model=bert", code=1, env=offline)


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (lambda logits: logits.nan_to_num().sum() * torch.nan, "loss became nan by step 1.*Lower lr"),
        (lambda logits: torch.empty(2**60, dtype=torch.uint8), "Out of memory.*accumulate_grad_batches"),
    ],
)
def test_a_run_that_cannot_go_on_stops_with_advice(train, monkeypatch, fault, advice):
    monkeypatch.setattr(SpanModule, "loss", lambda self, logits, batch: fault(logits))
    with pytest.raises(InputError, match=advice):
        train()


@pytest.mark.parametrize("data", ["sample", "sample_choice"])
@pytest.mark.parametrize("snapshots", [0, 2])
def test_a_model_that_breaks_in_its_last_step_gets_no_score(train, tmp_path, data, snapshots):
    with pytest.raises(InputError, match=r"outputs are NaN.*lower lr"):
        train(f"data={data}", "lr=1e30", "trainer.max_steps=1", f"snapshots.count={snapshots}")
    assert not list(tmp_path.glob("runs/*/metrics.json"))


@pytest.mark.slow
@pytest.mark.parametrize("model", ["bert", "albert", "roberta"])
def test_the_real_models_overfit_a_few_race_questions(train, real_data, tmp_path, model):
    questions = locate("race", "validation", path=real_data / "race", level="middle").read().questions[:4]
    rows = [
        {
            "id": q.id,
            "article": q.passage.text,
            "question": q.text,
            "options": q.options,
            "answer": "ABCD"[q.label],
        }
        for q in questions
    ]
    (tmp_path / "few.json").write_text(json.dumps(rows))
    files = [f"data.{split}={tmp_path / 'few.json'}" for split in ("train", "val")]
    recipe = "max_length=48", "lr=3e-5", "warmup=3", "trainer.max_steps=30", "trainer.precision=auto"
    recipe += ("model.dropout=0",)  # RoBERTa's options start so alike that dropout hides them for long.
    run = train(
        f"model.name={model_name(model)}",
        "data=race",
        "mask=standard_trt",
        "snapshots.count=0",
        *files,
        *recipe,
    )
    assert read(run / "metrics.json")["accuracy"] == 100
    assert pd.read_csv(run / "history.csv")["train/loss"].iloc[-1] < 0.7
