"""How often `analyze.py compare` is wrong, on simulated right-or-wrong answers with a known true effect.

python -m benchmarks.compare_calibration [STUDIES]
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from analysis.comparison.statistics.corrections import Dunnett
from analysis.comparison.statistics.decisions import Decision, decide
from analysis.comparison.statistics.difference import ScoreTable

BASE_SCORE = 75.0
NO_MASK, FIRST_MASK = 0, 1
COLLAPSE = 1.5
"""How far a collapsed run falls: from 75% to 20%."""
TOPICS = 8


@dataclass(frozen=True)
class World:
    """An answer is right when a sum of normal effects is positive. The floats are their standard deviations.

    The arms are no mask, the masks, and then a control for each mask.
    """

    passages: int = 100
    masks: int = 3
    controls: bool = True
    folds: int = 1
    passage: float = 0.6
    question: float = 0.75
    seed: float = 0.02
    """Shared by the runs of one seed, where seeds are paired."""
    run: float = 0.02
    arm_by_passage: float = 0.1
    answer: float = 0.25
    odd_arms: tuple[int, ...] = ()
    odd_run: float = 0.02
    """`run` in the odd arms."""
    collapses: float = 0.0
    """The share of the odd arms' runs that collapse, which truly lowers their mean."""
    shared_gain: float = 0.0
    """Points that every mask and every control gains, for a reason other than gaze."""

    @property
    def arms(self) -> int:
        return 1 + self.masks * (2 if self.controls else 1)

    def per_arm(self, usual: float, odd: float) -> np.ndarray:
        return np.where(np.isin(range(self.arms), self.odd_arms), odd, usual)


TYPICAL = World()
FOLDS = World(passages=500, folds=5)
WORLDS = {
    "typical": TYPICAL,
    "slightly unstable training": World(run=0.05),
    "unstable training": World(run=0.12),
    "very unstable training": World(run=0.5),
    "effect varies by passage": World(arm_by_passage=0.4),
    "12 passages": World(passages=12, arm_by_passage=0.4),
    "one mask alone, unstable training": World(masks=1, controls=False, run=0.12),
    "masks and controls all gain 5": World(shared_gain=5),
    "a mask collapses": World(odd_arms=(1,), collapses=0.25),
    "a mask and its control collapse": World(odd_arms=(1, 4), collapses=0.25),
    "folds": FOLDS,
    "folds, effect varies by passage": replace(FOLDS, arm_by_passage=0.4),
}
HARD_WORLDS = {
    "only one mask is unstable": World(odd_arms=(1,), odd_run=0.12),
    "only the baseline is unstable": World(odd_arms=(0,), odd_run=0.12),
}
"""An arm that varies a few times more than the rest, which a few runs often fail to show."""


def studies(
    world: World, seeds: int, paired: bool, gain: float, count: int
) -> Iterator[tuple[dict[tuple[int, int], Decision], np.ndarray]]:
    """Each study's decisions, with the arms' true scores. The first mask is truly `gain` points better."""
    rng = np.random.default_rng([seeds, paired])
    run, collapses = world.per_arm(world.run, world.odd_run), world.per_arm(0, world.collapses)
    others = [world.passage, world.question, world.seed, world.arm_by_passage, world.answer]
    spread = np.hypot(run, np.linalg.norm(others))
    intact = np.full(world.arms, BASE_SCORE + world.shared_gain)
    intact[NO_MASK] = BASE_SCORE
    intact[FIRST_MASK] += gain
    skill = ndtri(intact / 100) * spread
    truth = intact + collapses * (100 * ndtr((skill - COLLAPSE) / spread) - intact)

    # The runs of all studies are drawn at once: [studies, arms, seeds, folds].
    shape = (count, world.arms, seeds, world.folds)
    runs = skill[:, None, None] + run[:, None, None] * rng.normal(size=shape)
    runs += rng.normal(0, world.seed, (count, 1 if paired else world.arms, seeds, 1))
    runs -= COLLAPSE * (rng.random(shape) < collapses[:, None, None])

    numbers = [range(seeds) if paired else range(arm * seeds, (arm + 1) * seeds) for arm in range(world.arms)]
    controls = {mask: [mask + world.masks] if world.controls else [] for mask in range(1, world.masks + 1)}
    for skills in runs:
        scores, passages = _answers(rng, world, skills)
        yield decide(ScoreTable(list(scores), numbers, passages, world.folds > 1), NO_MASK, controls), truth


def _answers(rng: np.random.Generator, world: World, skills: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scores [arms, seeds, questions] and passages [questions], from `skills` [arms, seeds, folds]."""
    passages = np.repeat(np.arange(world.passages), rng.geometric(0.25, world.passages))
    folds = np.arange(world.passages) % world.folds
    by_passage = rng.normal(0, world.passage, world.passages) + _arm_by_passage(rng, world, folds)
    ease = (skills[..., folds] + by_passage[:, None])[..., passages]
    ease += rng.normal(0, world.question, len(passages))
    return 100.0 * (ease > world.answer * rng.standard_normal(ease.shape, np.float32)), passages


def _arm_by_passage(rng: np.random.Generator, world: World, folds: np.ndarray) -> np.ndarray:
    """[arms, passages]. With folds it all comes from shared training data, which is the worst case.

    An arm then does well on a passage that is like the other folds' passages, and so they on it.
    """
    if world.folds == 1:
        return rng.normal(0, world.arm_by_passage, (world.arms, world.passages))
    topics = rng.normal(size=(world.arms, world.passages, TOPICS))
    in_training = np.arange(world.folds)[:, None] != folds
    learned = in_training @ topics
    learned /= np.linalg.norm(learned, axis=-1, keepdims=True)  # Else arms would truly differ in spread.
    return world.arm_by_passage * (topics * learned[:, folds]).sum(axis=-1)


def false_claims(world: World, seeds: int, paired: bool, count: int) -> np.ndarray:
    """The percentage of studies that claim any difference that is not so, and any gain that is not so."""
    outcomes = []
    for decisions, truth in studies(world, seeds, paired, 0, count):
        claims = [(each.sign, truth[arm] - truth[reference]) for (arm, reference), each in decisions.items()]
        wrong = [sign for sign, true in claims if sign and sign * true <= 0]
        outcomes.append((bool(wrong), 1 in wrong))
    return 100 * np.mean(outcomes, axis=0)


def found(world: World, seeds: int, gain: float, count: int) -> np.ndarray:
    """The percentage of studies in which the first mask beats no mask, and its control too."""
    outcomes = []
    for decisions, _ in studies(world, seeds, True, gain, count):
        wins = [each.sign > 0 for (arm, _), each in decisions.items() if arm == FIRST_MASK]
        outcomes.append((wins[0], all(wins)))
    return 100 * np.mean(outcomes, axis=0)


def found_if_known(world: World, seeds: int, gain: float, count: int) -> float:
    """As `found`, by Dunnett's test with the true standard error. No estimate of that can do much better."""
    gains = [
        each[FIRST_MASK, NO_MASK].difference.estimate for each, _ in studies(world, seeds, True, gain, count)
    ]
    critical = Dunnett(world.masks).critical(freedom=1e6)
    return 100 * float(ndtr(gain / np.std(gains) - critical))


def main(count: int = 2000) -> None:
    print(f"Studies with a false claim (with a false gain), % of {count}: 3 and 5 seeds, paired and unpaired")
    for name, world in (WORLDS | HARD_WORLDS).items():
        rates = [false_claims(world, seeds, paired, count) for paired in (True, False) for seeds in (3, 5)]
        print(f"  {name:36}", *(f"{either:5.1f} ({gains:.1f})" for either, gains in rates), flush=True)
    print(f"Studies that find a true gain (and credit it to gaze), % of {count}: 3, 5 and 10 seeds")
    rows = [("400 questions", TYPICAL, gain) for gain in (1, 3, 5)]
    rows.append(("400 questions, one mask", replace(TYPICAL, masks=1), 3))
    rows.append(("400 questions, another mask collapses", World(odd_arms=(2,), collapses=0.25), 3))
    rows += [("folds, 2,000 questions", FOLDS, gain) for gain in (1, 2)]
    for name, world, gain in rows:
        rates = [found(world, seeds, gain, count) for seeds in (3, 5, 10)]
        print(f"  +{gain}, {name:38}", *(f"{gains:5.1f} ({gaze:4.1f})" for gains, gaze in rates), flush=True)
    print("The same, if the standard error were known")
    for name, world, gain in ("400 questions", TYPICAL, 3), ("folds, 2,000 questions", FOLDS, 1):
        shares = [found_if_known(world, seeds, gain, count) for seeds in (3, 5, 10)]
        print(f"  +{gain}, {name:38}", *(f"{share:5.1f}{'':7}" for share in shares), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
