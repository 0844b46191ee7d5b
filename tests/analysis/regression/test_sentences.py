"""No sentence disagrees with its table, whatever the numbers are."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from analysis.pages.wording import estimate, p_value
from analysis.regression.reporting.sentences import conclusions, side_conclusions

TESTED = {"new_passages": "r", "contrasts": "difference", "layer_changes": "difference"}
CLAIM = re.compile(r"(?P<claim>.*) \((?:r = )?(?P<estimate>\S+ \[.*\]).* q (?:= )?(?P<q>.+)\)\.")
DIRECTED = r"gaze better(?! or)|gaze worse|\brose\b|\bfell\b|predicts gaze on new"


def with_random_numbers(results, seed):
    """Many estimates lie where the interval alone, and the corrected test, disagree."""
    random, tables = np.random.default_rng(seed), dict(results.tables)
    for name, column in TESTED.items():
        size = len(tables[name])
        errors, z = random.uniform(0.01, 0.2, size), random.normal(0, 2.2, size)
        p = 2 * stats.norm.sf(abs(z))
        numbers = {column: z * errors, "low": (z - 1.96) * errors, "high": (z + 1.96) * errors}
        tables[name] = tables[name].assign(**numbers, p=p, q=stats.false_discovery_control(p))
    return replace(results, tables=tables)


def rows_by_their_numbers(results):
    rows = {}
    for name, column in TESTED.items():
        for row in results.tables[name].itertuples():
            written = estimate(getattr(row, column), row.low, row.high, 3, sign=column != "r")
            rows[written, p_value(row.q)] = row
    return rows


@pytest.mark.parametrize("seed", range(12))
def test_each_claim_follows_the_corrected_test_of_the_row_that_it_quotes(results, seed):
    results = with_random_numbers(results, seed)
    rows, checked = rows_by_their_numbers(results), set()
    for conclusion in conclusions(results) + side_conclusions(results):
        for sentence in conclusion.verdict, *conclusion.evidence:
            found = CLAIM.fullmatch(sentence)
            if not found:
                assert not re.search(DIRECTED, sentence), "a claim needs its test"
                continue
            row, claim = rows[found["estimate"], found["q"]], found["claim"]
            value = getattr(row, "difference", None) or row.r
            is_shown = row.q < 0.05 and (value > 0 or hasattr(row, "difference"))
            assert ("the data do not show" not in claim) == is_shown, sentence
            if is_shown:
                assert bool(re.search("worse|fell", claim)) == (value < 0), sentence
                assert not row.low <= 0 <= row.high
            if sentence == conclusion.verdict and conclusion.tone != "open":
                assert is_shown and (conclusion.tone == "yes") == (value > 0)
            if hasattr(row, "controls"):
                assert claim.startswith({"baseline": "Beyond the baseline", "none": "With no"}[row.controls])
                assert row.condition in conclusion.subject
            if hasattr(row, "versus"):
                assert {"random_weights": "twin"}.get(row.versus, row.versus) in claim.partition(" than ")[2]
            checked.add(getattr(row, "contrast", "against 0"))
    assert checked == {"against 0", "baseline", "training", "model", "signal", "scope", "condition"}


def test_two_models_are_compared_with_and_without_controls(results):
    (other,) = (c for c in conclusions(results) if c.subject == "other, attention, question_first")
    openings = [line.partition(",")[0] for line in other.evidence if "than run's attention" in line]
    assert sorted(openings) == ["Beyond the baseline", "With no controls"]
