import pytest

from datamodules.corpora.passages import Passage
from datamodules.corpora.questions import Question

TEXTS = [
    "Herons stand motionless in the shallows, waiting for unsuspecting sticklebacks.",
    "A café sold <|endoftext|> and [SEP] once.",
    "Yes.",
]


@pytest.fixture(scope="session")
def passages():
    """Questions with no text, of different lengths, with words of several tokens."""
    return [Question(f"p{index}", Passage(f"p{index}", text)) for index, text in enumerate(TEXTS)]


@pytest.fixture(scope="session")
def masked_bert(tiny, tmp_path_factory):
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("models") / "tiny-masked"
    torch.manual_seed(0)
    config = transformers.AutoConfig.from_pretrained(tiny("bert"))
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(tiny("bert")).save_pretrained(folder)
    return folder
