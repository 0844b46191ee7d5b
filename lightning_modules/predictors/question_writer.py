"""Writing questions with a sequence-to-sequence model."""

import logging
from collections.abc import Iterator, Sequence

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from configs.errors import InputError
from lightning_modules.hardware import choose_device, compute_dtype

BATCH = 32
LONGEST_QUESTION = 40
"""In tokens."""

# Transformers would tie the output weights of every T5, and warns when it rightly keeps flan-t5's own.
logging.getLogger("transformers.modeling_utils").addFilter(
    lambda line: "NOT tie them" not in line.getMessage()
)


class QuestionWriter:
    """A hub model or a folder, decoded greedily, so that the same prompt gives the same question."""

    def __init__(self, name: str) -> None:
        device = choose_device()
        try:
            model = AutoModelForSeq2SeqLM.from_pretrained(
                name, dtype=compute_dtype(device), trust_remote_code=False
            )
            self.tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"writer={name} could not be loaded ({str(error).splitlines()[0]}). Check the network, and "
                "name a sequence-to-sequence model on the hub or in a folder, such as google/flan-t5-base."
            ) from error
        self.model = model.to(device)

    def write(self, prompts: Sequence[str]) -> Iterator[tuple[int, str]]:
        """Each prompt's index and question, as they are written: longest prompt first, to pad little."""
        order = sorted(range(len(prompts)), key=lambda index: -len(prompts[index]))
        for start in range(0, len(order), BATCH):
            batch = order[start : start + BATCH]
            inputs = self.tokenizer(
                [prompts[index] for index in batch],
                padding=True,
                split_special_tokens=True,
                return_token_type_ids=False,
                return_tensors="pt",
            )
            tokens = self.model.generate(
                **inputs.to(self.model.device), max_new_tokens=LONGEST_QUESTION, do_sample=False, num_beams=1
            )
            questions = self.tokenizer.batch_decode(tokens, skip_special_tokens=True)
            yield from zip(batch, (" ".join(question.split()) for question in questions), strict=True)
