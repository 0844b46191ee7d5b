"""Span evaluation with plain transformers: padded batches, then the usual n-best loop.

python -m benchmarks.stock_evaluation MODEL SQUAD.json OUT.json
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

from lightning_modules.hardware import choose_device, compute_dtype

MAX_LENGTH, OVERLAP, N_BEST, MAX_ANSWER = 384, 128, 20, 30


def windows(tokenizer: AutoTokenizer, question: str, context: str) -> list[dict]:
    """Cut by hand, because some releases of tokenizers lose overflow windows."""
    whole = tokenizer(question.lstrip(), context, return_offsets_mapping=True, verbose=False)
    inside = [index for index, part in enumerate(whole.sequence_ids()) if part == 1]
    first, last = inside[0], inside[-1] + 1
    room = MAX_LENGTH - (len(whole["input_ids"]) - len(inside))
    found = []
    for start in range(first, max(last - OVERLAP, first + 1), room - OVERLAP):
        end = min(start + room, last)
        window = {key: row[:first] + row[start:end] + row[last:] for key, row in whole.items()}
        found.append(window | {"passage": range(first, first + end - start)})
    return found


@torch.inference_mode()
def answer(name: str, path: Path, *, bf16: bool, batch_size: int = 8, sort: bool = False) -> dict[str, str]:
    """Question id to answer text, for a SQuAD file."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForQuestionAnswering.from_pretrained(name).to(device)
    features = [
        window | {"id": qa["id"], "context": paragraph["context"]}
        for article in json.loads(path.read_text())["data"]
        for paragraph in article["paragraphs"]
        for qa in paragraph["qas"]
        for window in windows(tokenizer, qa["question"], paragraph["context"])
    ]
    if sort:
        features.sort(key=lambda feature: len(feature["input_ids"]))
    best: dict[str, tuple[float, str]] = {}
    for index in range(0, len(features), batch_size):
        batch = features[index : index + batch_size]
        inputs = [{key: row[key] for key in tokenizer.model_input_names} for row in batch]
        with torch.autocast(device, torch.bfloat16, enabled=bf16):
            output = model(**tokenizer.pad(inputs, return_tensors="pt").to(device))
        logits = zip(
            output.start_logits.float().cpu().numpy(), output.end_logits.float().cpu().numpy(), strict=True
        )
        for row, (starts, ends) in zip(batch, logits, strict=True):
            offsets, passage = row["offset_mapping"], row["passage"]
            for start in np.argsort(-starts)[:N_BEST].tolist():
                for end in np.argsort(-ends)[:N_BEST].tolist():
                    if start in passage and end in passage and 0 <= end - start < MAX_ANSWER:
                        found = (
                            starts[start] + ends[end],
                            row["context"][offsets[start][0] : offsets[end][1]],
                        )
                        best[row["id"]] = max(best.get(row["id"], found), found)
    return {id: text for id, (_, text) in best.items()}


if __name__ == "__main__":
    model, questions, out = sys.argv[1:]
    answers = answer(model, Path(questions), bf16=compute_dtype(choose_device()) == torch.bfloat16)
    Path(out).write_text(json.dumps(answers))
