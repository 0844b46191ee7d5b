"""The peers: Hugging Face's `Trainer` on the batches that gazetune trains on.

    python -m benchmarks.stock_training stock|compiled|paper [arguments of train.py]

`stock` pads each batch to its longest input and uses bf16 where the hardware has it, SDPA and fused AdamW.
`compiled` adds torch.compile. `paper` pads to `max_length`, in fp32 on a CPU and fp16 on a GPU.
"""

import sys
import tempfile
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from benchmarks.passes import Workload
from benchmarks.turns import Runner
from configs.schema.train import TrainConfig
from datamodules.batching.batch import Batch
from lightning_modules.hardware import choose_device, compute_dtype
from lightning_modules.mask import Mask


class TakingTurns(transformers.TrainerCallback):
    on_step_begin = Runner()


class MultipleChoice(nn.Module):
    """Transformers' own class flattens a 4D mask, so a user who wants a bias writes this."""

    def __init__(self, backbone: Any) -> None:
        super().__init__()
        self.backbone, self.head = backbone, nn.Linear(backbone.config.hidden_size, 1)
        self.dropout = nn.Dropout(0.1)

    def forward(self, labels: Tensor, **inputs: Tensor) -> dict[str, Tensor]:
        logits = self.head(self.dropout(self.backbone(**inputs).last_hidden_state[:, 0])).view(
            len(labels), -1
        )
        return {"loss": nn.functional.cross_entropy(logits, labels)}


def padded(batch: Batch, config: TrainConfig, pad_id: int, length: int | None) -> dict[str, Tensor]:
    """One of our batches as a padded one, with the bias as a 4D additive mask."""
    bias = Mask(config.mask, (1, 1))(batch)
    extra = (0, (length or batch.present.shape[1]) - batch.present.shape[1])
    mask = nn.functional.pad(batch.present.long(), extra)
    if bias is not None:
        mask = nn.functional.pad(bias[0, 0], extra).masked_fill(mask == 0, -1e4)[:, None, None]
    inputs = {
        "input_ids": nn.functional.pad(batch.pad(batch.ids, pad_id), extra, value=pad_id),
        "token_type_ids": nn.functional.pad(batch.pad(batch.types), extra),
        "attention_mask": mask,
    }
    first, second = batch.targets.unbind(1)
    if config.data.task == "choice":
        return inputs | {"labels": first[second == 1]}
    return inputs | {"start_positions": first, "end_positions": second}


def main(peer: str, *arguments: str) -> None:
    work = Workload(arguments)
    config, plan, pretrained = work.config, work.plan, work.pretrained
    length = config.max_length if peer == "paper" else None
    batches = [
        padded(batch, config, pretrained.architecture.pad_token_id, length) for batch in work.batches()
    ]

    auto, options = transformers.AutoModelForQuestionAnswering, {"attn_implementation": "sdpa"}
    if config.model.random_weights:
        model = auto.from_config(pretrained.architecture, **options)
    else:
        model = auto.from_pretrained(plan.model.name, revision=plan.model.revision, **options)
    device = choose_device()
    with tempfile.TemporaryDirectory() as folder:
        settings = transformers.TrainingArguments(
            folder,
            max_steps=len(batches),
            per_device_train_batch_size=1,  # Each item is a whole batch.
            train_sampling_strategy="sequential",
            learning_rate=config.lr,
            weight_decay=config.weight_decay,
            optim="adamw_torch_fused",
            bf16=peer != "paper" and compute_dtype(device) == torch.bfloat16,
            fp16=peer == "paper" and device.type == "cuda",
            use_cpu=device.type == "cpu",
            torch_compile=peer == "compiled",
            remove_unused_columns=False,
            save_strategy="no",
            report_to="none",
        )
        model = MultipleChoice(model.base_model) if config.data.task == "choice" else model
        transformers.Trainer(
            model, settings, lambda items: items[0], batches, callbacks=[TakingTurns()]
        ).train()


if __name__ == "__main__":
    main(*sys.argv[1:])
