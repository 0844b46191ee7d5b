"""The manual's links, reference and commands, tried as a reader would."""

import re

import pytest
import yaml

from configs.errors import InputError
from experiments.cli import schema_of
from experiments.compose import compose
from experiments.reference import reference
from experiments.terminal import options
from tests.manual.pages import ROOT, commands

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def test_the_config_reference_is_current():
    assert (ROOT / "docs/configuration.md").read_text() == reference()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_have_valid_keys(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
    for script, *arguments in commands(page):  # Each of these raises on an unknown key or a bad value.
        if "--help" in arguments or {"mask=spillover", "mask=none,spillover", "data=rating"} & set(arguments):
            continue
        if script == "analyze.py":
            options.parse(schema_of(arguments[0]), arguments[1:])
        elif "-m" in arguments:
            compose([re.sub(r"=(\w[^,]*),.*", r"=\1", each) for each in arguments if each != "-m"])
        else:
            compose(arguments)


def test_the_check_of_commands_sees_them_and_can_fail(tmp_path):
    assert sum(len(commands(page)) for page in PAGES) > 50
    for fault in ("train.py -m seeed=0,1", "train.py mask=nothing", "analyze.py compare run=runs"):
        (tmp_path / "page.md").write_text(f"```bash\npython {fault}\n```")
        with pytest.raises(InputError, match="Unknown"):
            test_links_lead_somewhere_and_commands_have_valid_keys(tmp_path / "page.md")


def test_the_wandb_sweep_example_composes():
    sweep = yaml.safe_load((ROOT / "examples/wandb_sweep.yaml").read_text())
    chosen = [f"{key}={values['values'][0]}" for key, values in sweep["parameters"].items()]
    config = compose([*sweep["command"][3:-1], *chosen])
    assert (config.data.name, config.mask.name, config.mask.scale) == ("gaze_qa", "standard_trt", 0.3)
