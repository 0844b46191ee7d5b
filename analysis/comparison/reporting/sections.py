"""What is said of one family, in any format."""

from typing import NamedTuple

from analysis.comparison.contrasts import Comparison, Outcome
from analysis.comparison.reporting.tables import difference_table, score_table, tested_score_table
from analysis.comparison.reporting.verdict import Verdict, verdict_of
from analysis.pages.tables import Table


class Section(NamedTuple):
    title: str
    verdict: Verdict
    differences: Table | None
    remarks: list[str]
    """How to read the differences."""
    tested_scores: Table
    scores: Table

    @property
    def tables(self) -> list[Table]:
        """Without seen passages, the last table holds all of the one before it."""
        by_passage = [self.tested_scores] if "Seen passages" in self.tested_scores.frame else []
        return [*filter(None, [self.differences]), *by_passage, self.scores]


def section_of(comparison: Comparison) -> Section:
    family = comparison.family
    differences = difference_table(comparison) if comparison.contrasts else None
    scores = tested_score_table(comparison), score_table(family)
    return Section(family.title, verdict_of(comparison), differences, _remarks(comparison), *scores)


def _remarks(comparison: Comparison) -> list[str]:
    remarks = []
    if comparison.tested:
        remarks.append(
            "Intervals and p-values are adjusted for the number of masks, to a joint level of 95%."
        )
    untested = [each for each in comparison.contrasts if each.outcome is Outcome.untested]
    if (
        comparison.family.baseline
        and comparison.tested
        and any(not each.reference.is_baseline for each in untested)
    ):
        remarks.append("A mask is tested against its controls only if it clearly beats no mask.")
    if any(set(each.interval) & set(each.possible) for each in comparison.tested):
        remarks.append("An interval ends where the score would become impossible.")
    return remarks
