"""`analyze.py dashboard`: save a W&B workspace laid out for gazetune's runs."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from configs.errors import InputError
from configs.schema.dashboard import DashboardConfig
from experiments.runs.tracking import STEP
from experiments.terminal.console import console

if TYPE_CHECKING:
    from wandb_workspaces.workspaces import Workspace

METRICS = "exact_match", "f1", "recall", "comprehensiveness", "accuracy", "macro_f1", "mae"
SCORES = [f"val/{name}" for name in METRICS]
CURVES = {
    "Validation": SCORES,
    "Training": ["train/loss", "train/auxiliary_loss", "lr"],
    "Gaze bias, in logits": ["bias/span", "bias/sd"],
    "Attention snapshots": [
        f"probe/{name}" for name in ("exact_match", "f1", "accuracy", "entropy", "passage_share")
    ],
    "Throughput": ["throughput/tokens_per_second", "throughput/seconds_per_step"],
}
GROUP_BY = ["data.name", "model.name", "mask.name", "mask.control", "mask.scale"]
MOST_RUNS_SHOWN = 50


def run(config: DashboardConfig) -> None:
    console.print(f"The dashboard is at {dashboard(config)}", soft_wrap=True)


def dashboard(config: DashboardConfig) -> str:
    """Save a new view in the W&B project, and return its address."""
    if not find_spec("wandb_workspaces"):
        raise InputError("The dashboard needs wandb-workspaces: pip install 'gazetune[dashboard]'.")
    import wandb

    workspace = build_workspace(config)
    try:
        url = workspace.save().url if wandb.login(prompt=False, verify=False) else None
    except Exception as error:  # W&B's errors share no base class of their own.
        raise InputError(
            f"W&B did not save the dashboard in {config.entity}/{config.project}: {error}. "
            "Check your login, and that the project exists and you may write to it."
        ) from error
    if url is None:
        raise InputError(
            "Not logged in to W&B, or W&B is set to offline. Run `wandb login`, or set WANDB_API_KEY."
        )
    return url


def build_workspace(config: DashboardConfig) -> Workspace:
    """The layout alone, which needs no network."""
    import wandb_workspaces.reports.v2 as panels
    import wandb_workspaces.workspaces as workspaces

    sections = {
        "Final scores": [
            panels.BarPlot(title=name, metrics=[name], groupby_aggfunc="mean", groupby_rangefunc="stddev")
            for name in SCORES
        ],
        **{
            title: [panels.LinePlot(title=name, x=STEP, y=[name]) for name in names]
            for title, names in CURVES.items()
        },
        "Predictions": [panels.WeavePanelSummaryTable(table_name="predictions")],
    }
    # Without the closing `.value`, W&B would take a dotted key for a path into a nested config.
    groups = [workspaces.Config(f"{key}.value") for key in GROUP_BY]
    try:
        return workspaces.Workspace(
            entity=config.entity,
            project=config.project,
            name=config.name,
            sections=[
                workspaces.Section(name=title, panels=each, is_open=True) for title, each in sections.items()
            ],
            settings=workspaces.WorkspaceSettings(x_axis=STEP, max_runs=MOST_RUNS_SHOWN),
            runset_settings=workspaces.RunsetSettings(groupby=groups),
        )
    except ValueError as error:
        raise InputError(
            f"W&B does not accept name={config.name}. Use one without emoji or symbols."
        ) from error
