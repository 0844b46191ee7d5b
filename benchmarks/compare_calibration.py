"""How often `analyze.py compare` is wrong, on simulated right-or-wrong answers with a known true effect.

python -m benchmarks.compare_calibration [TRIALS]
"""

import sys
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtr

from analysis.comparison.statistics import ALPHA, Difference, difference, judge

BASE_SCORE = 75.0
ARMS = 7  # No mask, three masks, and a control for each.
CONTRASTS = [(1, 0), (2, 0), (3, 0), (1, 4), (2, 5), (3, 6)]


@dataclass(frozen=True)
class World:
    """An answer is right when a sum of normal effects is positive. These are their standard deviations."""

    passages: int = 100
    passage: float = 0.6
    question: float = 0.75
    seed: float = 0.02
    """Shared by the runs of one seed, where seeds are paired."""
    run: float = 0.02
    arm_by_passage: float = 0.1
    answer: float = 0.25

    def threshold(self, score: float) -> float:
        effects = [self.passage, self.question, self.seed, self.run, self.arm_by_passage, self.answer]
        return float(ndtri(score / 100) * np.linalg.norm(effects))


TYPICAL = World()
WORLDS = {
    "typical": TYPICAL,
    "unstable training": replace(TYPICAL, run=0.12),
    "very unstable training": replace(TYPICAL, run=0.5),
    "effect varies by passage": replace(TYPICAL, arm_by_passage=0.4),
    "12 passages": replace(TYPICAL, passages=12, arm_by_passage=0.4),
}


def simulate(
    rng: np.random.Generator, world: World, seeds: int, paired: bool, gain: float
) -> tuple[np.ndarray, np.ndarray]:
    """Scores [arms, seeds, questions] and passages [questions]. Arm 1 is truly `gain` points better."""
    passages = np.repeat(np.arange(world.passages), rng.geometric(0.25, world.passages))
    truth = np.full((ARMS, 1, 1), world.threshold(BASE_SCORE))
    truth[1] = world.threshold(BASE_SCORE + gain)
    ease = (
        truth
        + rng.normal(0, world.passage, world.passages)[passages]
        + rng.normal(0, world.question, len(passages))
        + rng.normal(0, world.seed, (1 if paired else ARMS, seeds, 1))
        + rng.normal(0, world.run, (ARMS, seeds, 1))
        + rng.normal(0, world.arm_by_passage, (ARMS, 1, world.passages))[..., passages]
        + rng.normal(0, world.answer, (ARMS, seeds, len(passages)))
    )
    return 100.0 * (ease > 0), passages


def rates(world: World, seeds: int, paired: bool, gain: float, trials: int) -> dict[str, float]:
    """The percentage of simulated families in which each thing happened."""
    rng = np.random.default_rng(0)
    truths = [gain if arm == 1 else 0.0 for arm, _ in CONTRASTS]
    outcomes = []
    for _ in range(trials):
        scores, passages = simulate(rng, world, seeds, paired, gain)
        differences = [difference(scores[a], scores[b], passages, paired) for a, b in CONTRASTS]
        judged = list(zip(judge(differences), differences, truths, strict=True))
        outcomes.append(
            (
                any(finding.significant for finding, _, truth in judged if not truth),
                any(_satterthwaite_p(each) * len(judged) < ALPHA for _, each, truth in judged if not truth),
                all(finding.low <= truth <= finding.high for finding, _, truth in judged),
                judged[0][0].low > 0,
            )
        )
    names = ("false claim", "false claim, Satterthwaite", "covered", "found")
    return dict(zip(names, 100 * np.mean(outcomes, axis=0), strict=True))


def _satterthwaite_p(each: Difference) -> float:
    variances, freedoms = np.transpose(each.terms())
    if not variances.any():
        return 1.0
    freedom = variances.sum() ** 2 / (variances**2 / freedoms).sum()
    return 2 * stdtr(freedom, -abs(each.estimate) / np.sqrt(variances.sum()))


def main(trials: int = 1000) -> None:
    print("No true effect. Families with a false claim, % (with Satterthwaite's degrees of freedom)")
    for name, world in WORLDS.items():
        for paired in (True, False):
            found = [rates(world, seeds, paired, 0, trials) for seeds in (3, 5)]
            cells = [f"{r['false claim']:.1f} ({r['false claim, Satterthwaite']:.1f})" for r in found]
            print(f"  {name}, {'paired' if paired else 'unpaired'}: 3 seeds {cells[0]}, 5 seeds {cells[1]}")
    print("One mask with a true gain; typical, paired. Gain found, % (all six intervals hold the truth, %)")
    for seeds in (3, 5, 10):
        by_gain = {gain: rates(TYPICAL, seeds, True, gain, trials // 2) for gain in (1, 3, 5, 10)}
        cells = [f"+{gain} {r['found']:.0f} ({r['covered']:.1f})" for gain, r in by_gain.items()]
        print(f"  {seeds} seeds: {', '.join(cells)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
