import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from configs.errors import InputError
from configs.schema.dashboard import DashboardConfig
from experiments.commands import dashboard

pytest.importorskip("wandb_workspaces")


@pytest.fixture
def service(monkeypatch):
    """Stands in for W&B's client, and keeps what it is sent."""
    sent = []

    def execute_graphql(query, variables):
        if variables["projectName"] == "absent":
            raise RuntimeError("project not found")
        sent.append(variables)
        return {"upsertView": {"view": {"id": "1", "name": variables["name"]}}}

    client = SimpleNamespace(execute_graphql=execute_graphql, app_url="https://example.invalid")
    client.base_url = client.app_url
    monkeypatch.setattr("wandb.Api", lambda: SimpleNamespace(_service_api=client))
    monkeypatch.setattr("wandb.login", lambda **_: True)
    return sent


def test_the_saved_view_plots_the_metrics_by_step_and_groups_by_flat_keys(service, capsys):
    dashboard.run(DashboardConfig(entity="lab"))
    (view,) = service
    assert (view["entityName"], view["projectName"]) == ("lab", "gazetune")
    assert "https://example.invalid/lab/gazetune?nw=" in capsys.readouterr().out
    spec = json.loads(view["spec"])["section"]
    panels = [panel for section in spec["panelBankConfig"]["sections"] for panel in section["panels"]]
    curves = [panel["config"] for panel in panels if "xAxis" in panel["config"]]
    assert {curve["xAxis"] for curve in curves} == {"trainer/global_step"}
    plotted = {metric for curve in curves for metric in curve["metrics"]}
    assert plotted > {
        "train/loss",
        "lr",
        "val/f1",
        "val/macro_f1",
        "bias/sd",
        "probe/entropy",
        "throughput/tokens_per_second",
    }
    assert '"predictions"' in json.dumps(panels[-1])
    assert {"section": "config", "name": "mask.control.value"} in spec["runSets"][0]["grouping"]


def test_refusals_are_short_errors(service, monkeypatch):
    with pytest.raises(InputError, match="lab/absent: project not found"):
        dashboard.run(DashboardConfig(entity="lab", project="absent"))
    with pytest.raises(InputError, match="without emoji"):
        dashboard.run(DashboardConfig(entity="lab", name="👀"))
    monkeypatch.setitem(sys.modules, "wandb_workspaces", None)
    with pytest.raises(InputError, match=r"gazetune\[dashboard\]"):
        dashboard.run(DashboardConfig(entity="lab"))
    assert not service


def test_without_a_login_it_says_so_and_does_not_prompt(tmp_path):
    result = subprocess.run(
        [sys.executable, Path(__file__).parents[3] / "analyze.py", "dashboard", "entity=lab"],
        env={"HOME": str(tmp_path), "PATH": os.environ["PATH"], "WANDB_ERROR_REPORTING": "false"},
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    assert result.stderr.startswith("Error: Not logged in to W&B")
