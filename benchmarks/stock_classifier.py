"""The peer for a grid: the script that people write to fine-tune a classifier with a gaze mask.

    python benchmarks/stock_classifier.py MODEL TRAIN.csv VAL.csv LABEL GAZE.csv ARM SEED OUT

ARM is none, standard_trt or shuffled. It uses transformers' `Trainer` with its fastest plain settings, and
nothing of gazetune.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
import transformers


def main(name: str, train: str, val: str, label: str, gaze: str, arm: str, seed: str, out: str) -> None:
    transformers.set_seed(int(seed))
    generator = np.random.default_rng(int(seed))
    tables = [pd.read_csv(file, dtype=str, keep_default_na=False) for file in (train, val)]
    classes = sorted(set(tables[0][label]))
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        name, num_labels=len(classes), dtype=torch.float32
    )
    if arm != "none":
        rows = pd.read_csv(gaze, usecols=["passage", "word_index", "trt"], dtype={"passage": str})
        times = rows.groupby(["passage", "word_index"])["trt"].mean()

    def example(row: Any) -> dict[str, Any]:
        tokens = tokenizer(row["text"].split(), is_split_into_words=True, truncation=True, max_length=384)
        found = {"input_ids": tokens["input_ids"], "labels": classes.index(row[label])}
        if arm != "none":
            values = times[row["id"]].to_numpy() / times[row["id"]].max()
            values = generator.permutation(values) if arm == "shuffled" else values
            found["bias"] = [0.0 if word is None else values[word] for word in tokens.word_ids()]
        return found

    def collate(examples: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
        unpadded = [{key: each[key] for key in ("input_ids", "labels")} for each in examples]
        batch = dict(tokenizer.pad(unpadded, return_tensors="pt"))
        if arm != "none":
            biases = [torch.tensor(each["bias"], dtype=torch.float32) for each in examples]
            batch["attention_mask"] = torch.nn.utils.rnn.pad_sequence(biases, True, -1e4)[:, None, None]
        return batch

    on_gpu = torch.cuda.is_available()
    settings = transformers.TrainingArguments(
        out,
        num_train_epochs=3,
        per_device_train_batch_size=16,
        per_device_eval_batch_size=64,
        learning_rate=5e-5,
        weight_decay=0.01,
        seed=int(seed),
        optim="adamw_torch_fused",
        bf16=on_gpu or torch.cpu.get_capabilities().get("avx512_bf16", False),
        use_cpu=not on_gpu,
        remove_unused_columns=False,
        save_strategy="no",
        report_to="none",
    )
    training, validation = ([example(row) for _, row in table.iterrows()] for table in tables)
    trainer = transformers.Trainer(model, settings, collate, training)
    trainer.train()
    trainer.save_model()
    result = trainer.predict(validation)
    accuracy = 100 * float(np.mean(result.predictions.argmax(1) == result.label_ids))
    Path(out, "metrics.json").write_text(json.dumps({"accuracy": accuracy}))


if __name__ == "__main__":
    main(*sys.argv[1:])
