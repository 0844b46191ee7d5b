import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.analysis.comparison.made_up import made_up, report_of

ROW_IN_WORDS = re.compile(
    r"(.+) against (no mask|its \w+ control): (\w+), (.+\]) \w+, adjusted p (?:= )?(.+?\d)\.(?: |$)"
)


def verdict(*arms, **options):
    (section,) = report_of(*arms, **options).sections
    return section.verdict


def number(text):
    return float(text.replace("−", "-").replace("< ", ""))


@pytest.mark.parametrize(
    ("gain", "controls", "headline"),
    [
        (0.4, {"length": 0}, "Gaze helped: standard_trt raises exact match and beats its length control."),
        (0.4, {"length": 0, "oracle": 2}, "Gaze helped"),
        (0.4, {"length": 0.4, "shuffled": 0}, "it does not clearly beat its length control."),
        (0.4, {"oracle": 0}, "run it with mask.control=shuffled."),
        (
            0.0,
            {"oracle": 2},
            "No evidence that gaze helped: standard_trt does not clearly raise exact match.",
        ),
        (0.0, {"shuffled": -1}, "No evidence that gaze helped"),
        (-0.4, {}, "Clearly worse than no mask: standard_trt."),
    ],
)
def test_gaze_gets_only_the_credit_that_it_has_earned(gain, controls, headline):
    others = [made_up("standard_trt", gain=own, control=name) for name, own in controls.items()]
    said = verdict(made_up("none"), made_up("standard_trt", gain=gain), *others)
    assert headline in said.headline
    assert ("Gaze helped" in said.headline) == ("Gaze helped" in headline) == (said.tone == "yes")


@pytest.mark.parametrize(("gain", "meaning"), [(1, "never counts as gaze"), (0, "says little")])
def test_the_oracle_is_called_a_positive_control_and_gives_no_verdict_on_gaze(gain, meaning):
    said = verdict(made_up("none"), made_up("standard_trt", gain=gain, control="oracle"))
    assert said.headline.startswith("No verdict")
    (line,) = said.evidence
    assert "oracle (positive control)" in line
    assert meaning in line


def test_a_mask_that_changed_no_prediction_is_reported_as_such():
    plain = made_up("none", range(5))
    masked = made_up("standard_trt")
    copies = [
        replace(run, scores=own.scores, details=own.details)
        for run, own in zip(masked, plain[:3], strict=True)
    ]
    report = report_of(plain, copies)
    (section,) = report.sections
    assert section.verdict.headline == "No evidence that gaze helped: standard_trt changed no prediction."
    assert section.differences.as_text().values.tolist() == [
        ["standard_trt", "no mask", "changed no prediction"]
    ]
    assert not report.figures

    other_words = [replace(run, details=run.details.replace({"no": "never"})) for run in copies]
    assert verdict(plain, other_words).headline.endswith("standard_trt changed no score.")


def test_an_interval_stops_at_the_possible_and_then_rules_nothing_out():
    options = {"seeds": [0, 1], "questions": range(8), "noise": 3}
    report = report_of(made_up("none", **options), made_up("standard_trt", **options))
    (row,) = report.tables["differences"].itertuples()
    plain = report.tables["scores"]["mean"][0]
    assert (plain + row.low, plain + row.high) == (0, 100)
    assert "No possible gain is ruled out for standard_trt." in " ".join(report.sections[0].verdict.evidence)


def test_an_open_difference_says_how_many_seeds_would_tell():
    report = report_of(made_up("none", [0, 1], noise=1), made_up("standard_trt", [2, 3], gain=0.15, noise=1))
    (row,) = report.tables["differences"].itertuples()
    assert f"about {row.seeds_needed} seeds each would tell" in " ".join(report.sections[0].verdict.evidence)


@pytest.mark.parametrize(("seeds", "warned"), [(3, True), (5, False)])
def test_a_claim_on_few_seeds_asks_for_more(seeds, warned):
    said = verdict(made_up("none", range(seeds)), made_up("standard_trt", range(seeds), gain=0.4))
    assert ("Confirm this with 5 seeds" in said.evidence[-1]) == warned


def test_a_collapse_is_named():
    collapsing = made_up("standard_trt", [0, 1]) + made_up("standard_trt", [2], gain=-2)
    said = verdict(made_up("none"), made_up("weakened_trt"), made_up("augmented_trt"), collapsing)
    assert "The runs with standard_trt vary more than the others" in " ".join(said.evidence)


@pytest.mark.parametrize(
    ("others", "mask", "expected"),
    [
        ({}, {}, "got measured gaze when it was scored (gaze.at_test=measured)"),
        ({"gaze.name": "lexical"}, {}, "got predicted gaze when it was scored (gaze.at_test=predicted)"),
        ({"gaze.at_test": "predicted"}, {}, "got predicted gaze when it was scored (gaze.at_test=predicted)"),
        ({"gaze.at_test": "none"}, {}, "got no gaze when it was scored (gaze.at_test=none)"),
        ({}, {"auxiliary": 1.0, "shape": None}, "got no gaze when it was scored"),
    ],
)
def test_the_verdict_names_the_gaze_at_test(others, mask, expected):
    assert (
        expected
        in verdict(made_up("none", others=others), made_up("mine", others=others, **mask)).conditions[1]
    )


@st.composite
def studies(draw):
    """Small and odd ones too: two passages, one seed, scores at the floor or the ceiling."""
    options = {
        "questions": range(draw(st.sampled_from([4, 8, 40, 400, 400]))),
        "seen": draw(st.sampled_from([0, 0, 20])),
        "noise": draw(st.sampled_from([0, 0.1, 0.1, 1])),
    }
    level = draw(st.sampled_from([0, 0, 0, 2.5, -9]))
    gains = st.sampled_from([0, 0.03, 0.08, 0.15, 0.4, 1, -0.1, -1])
    seeds = st.sampled_from([range(3)] * 5 + [range(1), range(2), range(3, 8)])
    arms = [made_up("none", draw(seeds), level, **options)]
    for name in ["first", "second", "third"][: draw(st.integers(1, 3))]:
        for control in [
            "none",
            *draw(st.lists(st.sampled_from(["shuffled", "length", "oracle"]), unique=True)),
        ]:
            arms.append(made_up(name, draw(seeds), level + draw(gains), control=control, **options))
    return report_of(*arms, metric=draw(st.sampled_from([None, "f1", "log_likelihood"])))


@settings(max_examples=60)
@given(studies())
def test_no_sentence_disagrees_with_its_table(report):
    """Only the words and the cells are read, as they are shown."""
    (section,) = report.sections
    headline, evidence = section.verdict.headline, section.verdict.evidence
    table = section.differences.as_text().reindex(
        columns=[
            "Mask",
            "Against",
            "Outcome",
            "Difference [interval]",
            "Adjusted p",
            "Gain found 4 times in 5",
        ]
    )
    table.columns = ["mask", "against", "outcome", "cell", "p", "detectable"]
    tested = table[table["outcome"].isin(["better", "worse", "unclear"])]
    highs = {}
    for row in tested.itertuples():
        estimate, low, high = map(number, re.fullmatch(r"(.+) \[(.+), (.+)\]", row.cell).groups())
        assert -100 <= low <= estimate + 0.005 and estimate - 0.005 <= high <= 100
        assert row.outcome == ("better" if low > 0 else "worse" if high < 0 else "unclear")
        assert (number(row.p) < 0.05) == (row.outcome != "unclear")
        assert number(row.p) > 0
        highs[row.mask, row.against] = high

    quoted = [ROW_IN_WORDS.match(line).groups() for line in evidence if "[" in line]
    rows = list(tested.drop(columns="detectable").itertuples(index=False, name=None))
    assert set(quoted) <= set(rows)
    assert {row for row in rows if row[2] != "unclear"} <= set(quoted)

    masks = table[(table["against"] == "no mask") & ~table["mask"].str.contains("control")]
    winners = masks["mask"][masks["outcome"] == "better"]
    outcomes = table.groupby("mask")["outcome"].agg(list)
    credited = [mask for mask in winners if len(outcomes[mask]) > 1 and set(outcomes[mask]) == {"better"}]
    assert re.findall(r"Gaze helped: (\w+)", headline) == credited
    assert re.findall(r"(\w+) raises", headline.replace("clearly raises", "")) == (credited or list(winners))
    assert headline.startswith("No ") == winners.empty

    text, tested_masks = " ".join(evidence), masks[masks.index.isin(tested.index)]
    for bound in re.findall(r"more than (\S+) \w+ is ruled out", text):
        assert number(bound) == pytest.approx(
            max(highs[mask, "no mask"] for mask in tested_masks["mask"]), abs=0.006
        )
    for gain in re.findall(r"true gain of (\S+)", text):
        assert number(gain) == max(map(number, tested_masks["detectable"]))
    assert ("ruled out" in text) == ("four times in five" in text) == (not tested_masks.empty)
    assert not re.search(
        r"\b1 \w+s\b|nan", re.sub(r"[\d.,]+1 ", "", " ".join([text, *section.verdict.conditions]))
    )
