"""Which differences are tested, in which order, and what each test says."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, sqrt

from scipy.special import nctdtrinc

from analysis.comparison.statistics.corrections import ALPHA, Bonferroni, Dunnett, single_p_value
from analysis.comparison.statistics.difference import Difference, ScoreTable

POWER = 0.8
MOST_SEEDS = 1_000
EQUAL = 1e-9
"""Equal scores, summed in another order, differ by less than this."""


@dataclass(frozen=True)
class Decision:
    """A difference, judged together with the others of its kind."""

    difference: Difference
    correction: Dunnett | Bonferroni

    @property
    def p(self) -> float:
        return single_p_value(self._t, self.difference.freedom)

    @cached_property
    def p_adjusted(self) -> float:
        return self.correction.p_value(self._t, self.difference.freedom)

    @property
    def sign(self) -> int:
        """1 for a clear gain, -1 for a clear loss, else 0. It is 0 exactly when the interval holds zero."""
        if self.p >= ALPHA or self.p_adjusted >= ALPHA:  # The first is far cheaper, and mostly settles it.
            return 0
        return 1 if self.difference.estimate > 0 else -1

    @property
    def margin(self) -> float:
        """Half the width of the interval."""
        return self._critical * self.difference.error

    @property
    def level(self) -> float:
        """The confidence of this interval alone, in percent. All of its kind hold together at 95%."""
        return 100 * (1 - single_p_value(self._critical, self.difference.freedom))

    @property
    def detectable(self) -> float:
        """The smallest true gain that a study like this one finds four times in five."""
        return float(nctdtrinc(self.difference.freedom, 1 - POWER, self._critical)) * self.difference.error

    @property
    def passage_margin(self) -> float:
        """The margin that endless seeds would leave."""
        passages = self.difference.passages
        return self.correction.critical(passages.freedom) * sqrt(passages.value)

    @cached_property
    def seeds_needed(self) -> int | None:
        """The fewest seeds in each arm that would settle an open difference; None if over `MOST_SEEDS`."""

        def settles(seeds: int) -> bool:
            return replace(self, difference=self.difference.with_seeds(seeds)).sign != 0

        counts = range(int(self.difference.seeds) + 1, MOST_SEEDS + 1)
        first = bisect_left(counts, True, key=settles)
        return counts[first] if first < len(counts) and not self.sign else None

    @cached_property
    def _critical(self) -> float:
        return self.correction.critical(self.difference.freedom)

    @property
    def _t(self) -> float:
        estimate, error = self.difference.estimate, self.difference.error
        if abs(estimate) < EQUAL:
            return 0.0
        return estimate / error if error else inf


def decide(
    table: ScoreTable,
    baseline: int | None,
    controls: Mapping[int, Sequence[int]],
    oracles: Sequence[int] = (),
) -> dict[tuple[int, int], Decision]:
    """The tests that were made, by arm and reference. `controls` has every mask, with its controls if any.

    The masks meet the baseline as one family. Only one that wins goes on to meet its controls. It must beat
    all of them, so their number needs no correction; the number of masks does, as any one could get there.
    Oracles say nothing of gaze, and are a family of their own.
    """

    def judge(
        pairs: list[tuple[int, int]], correction: Dunnett | Bonferroni
    ) -> dict[tuple[int, int], Decision]:
        return {pair: Decision(table.difference(*pair), correction) for pair in pairs}

    def with_controls(masks: Sequence[int]) -> list[tuple[int, int]]:
        return [
            (mask, control) for mask in masks for control in controls[mask] if table.can_test(mask, control)
        ]

    if baseline is None:
        pairs = with_controls(list(controls))
        return judge(pairs, Bonferroni(len(pairs)))
    masks = [(mask, baseline) for mask in controls if table.can_test(mask, baseline)]
    positives = [(oracle, baseline) for oracle in oracles if table.can_test(oracle, baseline)]
    first = judge(masks, Dunnett(len(masks)))
    winners = [mask for (mask, _), decision in first.items() if decision.sign > 0]
    second = judge(with_controls(winners), Bonferroni(len(masks)))
    return first | second | judge(positives, Dunnett(len(positives)))
