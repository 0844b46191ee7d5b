"""Two-sided p-values and critical values that allow for the number of tests."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtri, ndtr, stdtr, stdtrit

ALPHA = 0.05
BASELINE_ERRORS, BASELINE_WEIGHTS = np.polynomial.hermite_e.hermegauss(24)
SCALE_NODES, SCALE_TAIL = 80, 1e-12


@dataclass(frozen=True)
class Bonferroni:
    tests: int

    def p_value(self, t: float, freedom: float) -> float:
        return min(self.tests * single_p_value(t, freedom), 1.0)

    def critical(self, freedom: float) -> float:
        return -float(stdtrit(freedom, ALPHA / 2 / self.tests))


@dataclass(frozen=True)
class Dunnett:
    """For differences from one shared baseline, which therefore correlate at 0.5."""

    tests: int

    def p_value(self, t: float, freedom: float) -> float:
        """The chance that the largest of the t statistics is at least this far from zero.

        Given the baseline's error and the ratio of the estimated standard error to the true one, the tests
        are independent. Both are integrated out. Taking the result as a multiple of the one-test p-value,
        integrated alike, cancels most of the error of the sums.
        """
        smallest, largest = chdtri(freedom, [1 - SCALE_TAIL, SCALE_TAIL]) / freedom
        ratios = np.geomspace(smallest, largest, SCALE_NODES)
        density = np.exp(freedom / 2 * (np.log(ratios) - ratios + 1))
        bounds = abs(t) * np.sqrt(2 * ratios)[:, None]
        outside = ndtr(BASELINE_ERRORS - bounds) + ndtr(-BASELINE_ERRORS - bounds)
        # 1 - (1 - outside) ** tests, as a sum that keeps its precision when `outside` is tiny.
        any_outside = outside * sum((1 - outside) ** earlier for earlier in range(self.tests))
        one, several = (density @ chance @ BASELINE_WEIGHTS for chance in (outside, any_outside))
        return min(single_p_value(t, freedom) * (float(several / one) if one else self.tests), 1.0)

    def critical(self, freedom: float) -> float:
        beyond = Bonferroni(self.tests).critical(freedom) + 1
        return brentq(lambda t: self.p_value(t, freedom) - ALPHA, 1, beyond)


def single_p_value(t: float, freedom: float) -> float:
    return 2 * float(stdtr(freedom, -abs(t)))
