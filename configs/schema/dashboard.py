"""Options of `analyze.py dashboard`."""

from dataclasses import dataclass


@dataclass(kw_only=True)
class DashboardConfig:
    entity: str
    """The W&B user or team that owns the project."""
    project: str = "gazetune"
    """The W&B project that the runs log to."""
    name: str = "gazetune"
    """The name of the saved view. Each call adds a new view, and changes no existing one."""
