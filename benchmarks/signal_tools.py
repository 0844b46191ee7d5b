"""One tool's go at one row of benchmarks/signals.py, in a process of its own, all in fp32.

    python -m benchmarks.signal_tools TOOL BATCH_SIZE WORK.json RESULT.json

The clock runs from after the imports, through loading the model, until there is a value for each word. The
peers get every saving that a careful user could give them: inputs sorted by length, fixed weights, a
language-model head at the masked token alone, and no vector as long as the vocabulary.
"""

import json
import re
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from importlib import import_module
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor

from benchmarks.profiles import describe, new_profiler
from datamodules.corpora.questions import Question

WINDOW, OVERLAP = 1022, 199
"""Those of wordsprobability, which has no setting for them."""

MODEL_CODE = "transformers.models.gpt2.modeling_gpt2", "transformers.models.auto.modeling_auto"
PRODUCTS = r"convolution|^aten::\w*mm_?$"

Values = list[np.ndarray]
"""[words] for each passage."""


def gazetune(model: str, questions: list[Question], size: int) -> Values:
    from experiments.word_signals import word_signals

    if "gpt2" in model:
        found = word_signals(model, questions, ["surprisal"], max_length=WINDOW + 1, overlap=OVERLAP)[1]
    else:
        found = word_signals(model, questions, ["saliency"])[1]
    return list(found.values())


def wordsprobability(model: str, questions: list[Question], size: int) -> Values:
    from wordsprobability import get_surprisal_per_word, models

    models.EnglishGpt2Small.model_name = model  # The same files as the others, under their present name.
    text = "\n".join(question.passage.text for question in questions)
    return [get_surprisal_per_word(text, "gpt2-small")["surprisal"].to_numpy()]


def minicons(model: str, questions: list[Question], size: int) -> Values:
    """It has no windows of its own, so long passages are cut for it."""
    from minicons.scorer import IncrementalLMScorer

    scorer = IncrementalLMScorer(model, "cuda" if torch.cuda.is_available() else "cpu")
    encodings = scorer.tokenizer([question.passage.text for question in questions])
    windows = []
    for index, ids in enumerate(encodings["input_ids"]):
        for start in range(0, max(len(ids) - OVERLAP, 1), WINDOW - OVERLAP):
            windows.append((index, start, ids[start : start + WINDOW]))
    by_token = [np.zeros(len(ids)) for ids in encodings["input_ids"]]
    for batch in batched(sorted(windows, key=lambda window: len(window[2])), size, strict=False):
        inputs = [[scorer.tokenizer.bos_token_id, *ids] for _, _, ids in batch]
        encoded = scorer.tokenizer.pad({"input_ids": inputs}, return_tensors="pt")
        scores = scorer.compute_stats(scorer.prepare_text(encoded), bow_correction=True)
        for (index, start, ids), own in zip(batch, scores, strict=True):
            context = OVERLAP if start else 0
            by_token[index][start + context : start + len(ids)] = -np.array(own[context:])
    return [
        _by_word(values, encodings[index].offsets, questions[index]) for index, values in enumerate(by_token)
    ]


def captum(model: str, questions: list[Question], size: int) -> Values:
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    return (_of_answers if questions[0].answers else _by_masking)(model, tokenizer, questions, size)


def _by_masking(name: str, tokenizer: Any, questions: list[Question], size: int) -> Values:
    from captum.attr import Saliency

    model = _frozen(transformers.AutoModelForMaskedLM, name)
    head = torch.nn.Sequential(
        model.vocab_transform, model.activation, model.vocab_layer_norm, model.vocab_projector
    )
    matrix = model.get_input_embeddings().weight
    gram = matrix.T @ matrix

    def logits(embeddings: Tensor, places: Tensor) -> Tensor:
        hidden = model.base_model(inputs_embeds=embeddings).last_hidden_state
        return head(hidden[torch.arange(len(places)), places])

    values = []
    for question in questions:
        encoding = tokenizer(question.passage.text, return_tensors="pt")
        ids, total = encoding["input_ids"][0].to(model.device), torch.zeros(())
        for places in torch.arange(1, len(ids) - 1, device=model.device).split(size):
            copies = ids.repeat(len(places), 1).scatter(1, places[:, None], tokenizer.mask_token_id)
            gradient = Saliency(logits).attribute(
                matrix[copies].requires_grad_(), ids[places], abs=False, additional_forward_args=places
            )
            scores = (gradient @ gram * gradient).sum(-1).sqrt()
            total = total + (scores / scores.amax(1, keepdim=True)).sum(0)
        values.append(_by_word(total[1:-1].cpu().numpy(), encoding[0].offsets[1:-1], question))
    return values


def _of_answers(name: str, tokenizer: Any, questions: list[Question], size: int) -> Values:
    from captum.attr import Saliency

    model = _frozen(transformers.AutoModelForQuestionAnswering, name)

    def logits(embeddings: Tensor, mask: Tensor, ends: Tensor) -> Tensor:
        output = model(inputs_embeds=embeddings, attention_mask=mask)
        return (output.start_logits.gather(1, ends[:, :1]) + output.end_logits.gather(1, ends[:, 1:]))[:, 0]

    values = {}
    for batch in batched(sorted(questions, key=lambda own: len(own.passage.text)), size, strict=False):
        pairs = [(question.text, question.passage.text) for question in batch]
        encoding = tokenizer(pairs, padding=True, return_tensors="pt").to(model.device)
        ends = []
        for index, question in enumerate(batch):
            _, start, end = question.answers[0]
            ends.append([encoding.char_to_token(index, at, 1) for at in (start, end - 1)])
        embeddings = model.get_input_embeddings()(encoding["input_ids"]).requires_grad_()
        more = encoding["attention_mask"], torch.tensor(ends, device=model.device)
        gradient = Saliency(logits).attribute(embeddings, abs=False, additional_forward_args=more)
        for index, (question, norms) in enumerate(zip(batch, gradient.norm(dim=-1).cpu(), strict=True)):
            own = np.array(encoding.sequence_ids(index)) == 1
            values[question.id] = _by_word(
                norms.numpy()[own], np.array(encoding[index].offsets)[own], question
            )
    return [values[question.id] for question in questions]


def _frozen(auto: Any, name: str) -> Any:
    return auto.from_pretrained(name).to("cuda" if torch.cuda.is_available() else "cpu").requires_grad_(False)


def _by_word(values: np.ndarray, offsets: Any, question: Question) -> np.ndarray:
    ends = question.passage.spans[:, 1]
    return np.bincount(np.searchsorted(ends, np.array(offsets)[:, 1]), values, len(ends))


TOOLS: dict[str, tuple[Callable[[str, list[Question], int], Values], str]] = {
    "gazetune": (gazetune, "experiments.word_signals"),
    "profile": (gazetune, "experiments.word_signals"),
    "minicons": (minicons, "minicons.scorer"),
    "wordsprobability": (wordsprobability, "wordsprobability"),
    "captum": (captum, "captum.attr"),
}
"""With what each imports before the clock starts."""


def main(name: str, size: str, work_file: str, result_file: str) -> None:
    (tool, library), work = TOOLS[name], json.loads(Path(work_file).read_bytes())
    questions = list(map(Question.from_dict, work["questions"]))
    for module in (library, *MODEL_CODE):
        import_module(module)
    with new_profiler() if name == "profile" else nullcontext() as profiler:
        started, spent = time.perf_counter(), time.process_time()
        found = tool(work["model"], questions, int(size))
        result: dict[str, Any] = {"wall": time.perf_counter() - started, "cpu": time.process_time() - spent}
    if profiler is not None:
        products = [event for event in profiler.key_averages() if re.search(PRODUCTS, event.key)]
        microseconds = sum(event.self_device_time_total or event.self_cpu_time_total for event in products)
        result |= {"profile": describe(profiler), "share": microseconds / 1e6 / result["wall"]}
    Path(result_file).write_text(json.dumps(result | {"values": np.concatenate(found).tolist()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
