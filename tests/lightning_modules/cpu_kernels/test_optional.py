import ast
import re
import shutil
import subprocess
import sys
from operator import attrgetter
from pathlib import Path

import lightning as L
import pandas as pd
import pytest
import torch
import torch._dynamo

ROOT = Path(__file__).parents[3]
PACKAGES = [folder.parent for folder in ROOT.glob("*/__init__.py") if folder.parent.name != "benchmarks"]
SOURCES = [file for package in PACKAGES for file in package.rglob("*.py")]


def test_one_line_outside_the_folder_names_it():
    outside = [file for file in SOURCES if "cpu_kernels" not in file.parts]
    lines = [file.name for file in outside for line in file.read_text().splitlines() if "cpu_kernels" in line]
    assert lines == ["pretrained.py"]


@pytest.mark.slow
def test_without_the_folder_and_that_line_a_run_gives_the_same_losses(train, quick, tmp_path):
    for package in PACKAGES:
        shutil.copytree(package, tmp_path / package.name, ignore=shutil.ignore_patterns("cpu_kernels"))
    file = tmp_path / "lightning_modules/pretrained.py"
    file.write_text(re.sub(r".*cpu_kernels.*\n", "", file.read_text()))
    arguments = "model.dropout=0", "mask=learned_trt", "trainer.log_every_n_steps=1"
    script = shutil.copy(ROOT / "train.py", tmp_path)
    subprocess.run([sys.executable, script, *quick, *arguments, "run_dir=plain"], cwd=tmp_path, check=True)
    losses = [
        pd.read_csv(run / "history.csv")["train/loss"] for run in (tmp_path / "plain", train(*arguments))
    ]
    pd.testing.assert_series_equal(*losses, rtol=1e-3)


def test_private_names_of_pytorch_are_all_in_one_file():
    pattern = re.compile(r"\btorch(\.\w+)*\._(?!_)\w+")
    assert [file.name for file in SOURCES if pattern.search(file.read_text())] == ["private.py"]


def private_names():
    tree = ast.parse((ROOT / "lightning_modules/backbone/private.py").read_text())
    return [ast.unparse(node.value) for node in ast.walk(tree) if isinstance(node, ast.Assign)]


@pytest.mark.parametrize("name", private_names())
def test_pytorch_still_has(name):
    if "mkldnn" in name and not torch.backends.mkldnn.is_available():
        pytest.skip("this PyTorch has no oneDNN")
    assert callable(attrgetter(name.removeprefix("torch."))(torch))


def test_lightning_still_has_the_broadcast_that_the_trainer_turns_off():
    assert callable(L.Trainer(accelerator="cpu", logger=False).fit_loop.epoch_loop._broadcast_sigterm_tensor)
