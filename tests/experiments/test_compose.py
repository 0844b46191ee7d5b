import subprocess
import sys
from pathlib import Path

import pytest

from configs.errors import InputError
from experiments.compose import choices, compose, model_name
from experiments.runs.plan import Plan
from experiments.sweeps.grid import expand

NEEDS = {
    "gaze=measured": ["gaze.path=x.csv"],
    "gaze=roberta": ["gaze.checkpoint=run"],
    "experiment=mask_task2": ["gaze.checkpoint=run"],
}


@pytest.mark.parametrize(
    "choice", [f"{group}={name}" for group, names in choices().items() for name in names]
)
def test_every_choice_composes(choice):
    config = compose([choice, *NEEDS.get(choice, [])])
    group, name = choice.split("=")
    if group in ("data", "mask", "logger"):
        assert getattr(config, group).name == name
    assert config.gaze.name != "auto"


@pytest.mark.parametrize(
    ("model", "recipe"),
    [
        ("bert", (1e-5, 27455, 16, 0)),
        ("albert", (2e-5, 12000, 32, 1000)),
        ("roberta", (1e-5, 21964, 16, 1200)),
    ],
)
def test_table_s1(model, recipe):
    config = compose([f"experiment=zou_ding_{model}"])
    assert (config.lr, config.trainer.max_steps, config.batch_size, config.warmup) == recipe
    assert (config.data.name, config.max_length, f"/{model}-" in config.model.name) == ("race", 512, True)


def test_the_command_line_overrides_a_preset():
    config = compose(
        ["experiment=mask_table1", "model=bert", "mask=weakened_trt", "data.path=My data (1), é"]
    )
    assert (config.model.name, config.mask.name) == ("google-bert/bert-base-cased", "weakened_trt")
    assert (config.mask.formula, config.data.path) == ("released", "My data (1), é")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("mask=augmented", "Did you mean augmented_.*standard_ffd"),
        ("model=opt", "albert, bert.*model.name=opt"),
        ("mask.scael=2", "Did you mean mask.scale"),
        ("learning_rate=1", "Choose from: seed.*lr"),
        ("mask.formula=paper", "default, literal, released"),
        ("lr=fast", "lr=fast"),
        ("batch_size=0", "1 or more"),
        ("lr=nan", "0 or more"),
        ("seed=0,1", "-m"),
        ("bert", "key=value"),
        ("run_dir=${nope}", "run_dir: .*nope"),
        (f"seed={2**64}", "must be below"),
        ("logger.tags=[a,{b}]", "Quote items"),
        ("logger.tags=[a", "not a list"),
        ("data=gaze_qa mask=augmented_ffd", "no FFD.*gaze=lexical.*standard_trt"),
        ("gaze=measured", "gaze.path"),
        ("gaze=lexical gaze.path=x.csv", "needs gaze=measured"),
        ("data=cmcl mask=standard_trt", "only mask=none"),
    ],
)
def test_a_wrong_argument_is_answered_with_the_valid_ones(arguments, message):
    with pytest.raises(InputError, match=message):
        compose(arguments.split())


def test_a_config_error_loads_no_heavy_library():
    code = "import experiments.cli, experiments.compose, sys; print({'torch', 'numpy'} & set(sys.modules))"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[2], text=True)
    assert output.strip() == "set()"


def test_users_add_choices_from_their_own_folder(tmp_path, monkeypatch, messages):
    (tmp_path / "configs/mask").mkdir(parents=True)
    gentle = tmp_path / "configs/mask/gentle.yaml"
    gentle.write_text("shape: weakened\nmeasure: gpt\nscale: 0.1\n")
    (tmp_path / "configs/mask/typo.yaml").write_text("nmae: typo\n")
    (tmp_path / "configs/train.yaml").write_text("something: unrelated\n")
    monkeypatch.chdir(tmp_path)
    mask = compose(["mask=gentle"]).mask
    assert (mask.name, mask.scale) == ("gentle", 0.1)
    (tmp_path / "configs/model").mkdir()
    for name in ("my-model", "bert"):
        (tmp_path / f"configs/model/{name}.yaml").write_text("name: someone/model\n")
    assert (model_name("my-model"), model_name("opt"), messages()) == ("someone/model", "opt", "")
    assert model_name("bert") == "google-bert/bert-base-cased"
    assert "bert.yaml is not used" in messages()
    with pytest.raises(InputError, match="nmae"):
        compose(["mask=typo"])


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"# caf\xe9\n", "not UTF-8"), (b"lr: 1e-3\n", "@package _global_"), (b"lr: [\n", "is wrong")],
)
def test_a_faulty_preset_is_explained(tmp_path, monkeypatch, content, message):
    (tmp_path / "configs/experiment").mkdir(parents=True)
    (tmp_path / "configs/experiment/mine.yaml").write_bytes(content)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=f"experiment=mine .*{message}"):
        compose(["experiment=mine"])


def test_the_hash_covers_what_decides_the_result(quick, tmp_path):
    def folder(*arguments):
        return Plan.of(compose([*quick, *arguments])).folder.name

    sample = Path(__file__).parents[2] / "datamodules/corpora/sample"
    for name in ("train.json", "validation.json"):
        (tmp_path / name).write_bytes((sample / name).read_bytes())
    same = "trainer=ddp trainer.devices=2", "logger=wandb", "mask.control=shuffled", f"data.path={tmp_path}"
    assert {folder(*arguments.split()) for arguments in same} == {folder()}
    others = "seed=1", "lr=1e-4", "mask=standard_trt", "trainer.max_steps=7", "snapshots.size=3", "fit=false"
    (tmp_path / "train.json").write_text((sample / "train.json").read_text().replace("the", "teh", 1))
    assert len({folder(), folder(f"data.path={tmp_path}"), *map(folder, others)}) == len(others) + 2


def test_a_grid_holds_one_baseline_for_all_controls(quick):
    jobs = expand(
        [
            *quick,
            "mask=none,augmented_ffd",
            "mask.control=none,shuffled",
            "seed=range(2)",
            "mask.layers=[0,1]",
        ]
    )
    assert len(jobs) == len({job.folder.path for job in jobs}) == 6
    assert jobs[-1].label == "mask=augmented_ffd mask.control=shuffled seed=1"
    assert jobs[-1].folder.plan.config.mask.layers == [0, 1]


@pytest.mark.parametrize(("preset", "count"), [("mask_table1", 6), ("mask_task1", 40)])
def test_the_papers_grids(real_data, tmp_path, preset, count):
    jobs = expand([f"experiment={preset}", f"data.path={real_data / 'gaze_qa'}", f"run_dir={tmp_path}"])
    assert [job.folder.path.parent for job in jobs] == [tmp_path] * count


@pytest.mark.parametrize("text", ["${oc.env:HOME}", "a ${broken", "back\\${seed}", "100%: [a, b]"])
def test_text_stays_text_but_a_folder_name_may_refer_to_keys(text):
    assert compose([f"logger.tags=['{text}']"]).logger.tags == [text]
    assert compose([f"gaze.columns.trt={text}"]).gaze.columns == {"trt": text}
    config = compose([f"logger.group={text}", "run_dir=runs/${seed}", "seed=4"])
    assert (config.logger.group, config.run_dir) == (text, "runs/4")


def test_only_the_bundled_sample_gets_fewer_snapshots_by_default(tmp_path, monkeypatch):
    (tmp_path / "configs/experiment").mkdir(parents=True)
    (tmp_path / "configs/experiment/mine.yaml").write_text("# @package _global_\ndata: {train: a, val: b}\n")
    monkeypatch.chdir(tmp_path)
    counts = {"seed=0": 4, "data.path=folder": 16, "experiment=mine": 16, "snapshots=exponential": 16}
    assert {argument: compose([argument]).snapshots.count for argument in counts} == counts
