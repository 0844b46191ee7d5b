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
from lightning_modules.pretrained import Pretrained


class TakingTurns(transformers.TrainerCallback):
    on_step_begin = Runner()


class Classifier(nn.Module):
    """Transformers' own classes flatten a 4D mask or cannot find a decoder's last token in one, so a user who
    wants a bias writes this. With one class, it scores options."""

    def __init__(self, backbone: Any, classes: int, dropout: float) -> None:
        super().__init__()
        self.backbone, self.head = backbone, nn.Linear(backbone.config.hidden_size, classes)
        self.dropout = nn.Dropout(dropout)

    def forward(self, labels: Tensor, readout: Tensor, **inputs: Tensor) -> dict[str, Tensor]:
        hidden = self.backbone(**inputs).last_hidden_state
        hidden = hidden[torch.arange(len(hidden), device=hidden.device), readout]
        logits = self.head(self.dropout(hidden)).view(len(labels), -1)
        return {"loss": nn.functional.cross_entropy(logits, labels)}


def padded(
    batch: Batch, config: TrainConfig, pretrained: Pretrained, length: int | None
) -> dict[str, Tensor]:
    """One of our batches as a padded one, with the bias as a 4D additive mask."""
    bias, pad_id = Mask(config.mask, (1, 1))(batch), pretrained.architecture.pad_token_id or 0
    extra = (0, (length or batch.present.shape[1]) - batch.present.shape[1])
    mask = nn.functional.pad(batch.present.long(), extra)
    if bias is not None:
        mask = nn.functional.pad(bias[0, 0], extra).masked_fill(mask == 0, -1e4)[:, None, None]
    inputs = {"input_ids": nn.functional.pad(batch.pad(batch.ids, pad_id), extra, value=pad_id)}
    inputs["attention_mask"] = mask
    if not pretrained.causal:
        inputs["token_type_ids"] = nn.functional.pad(batch.pad(batch.types), extra)
    first, second = batch.targets.unbind(1)
    if config.data.task == "span":
        return inputs | {"start_positions": first, "end_positions": second}
    inputs["readout"] = (torch.tensor(batch.lengths) - 1) * pretrained.causal
    return inputs | {"labels": first[second == 1] if config.data.task == "choice" else first}


def look_only_back(
    model: nn.Module, arguments: tuple, inputs: dict[str, Any]
) -> tuple[tuple, dict[str, Any]]:
    """A decoder takes a 4D mask as it is, so that must hide what lies ahead. It is built on the device."""
    mask = inputs["attention_mask"]
    if mask.ndim == 4:
        mask = mask + mask.new_full((mask.shape[-1],) * 2, -1e4).triu(1)
    return arguments, inputs | {"attention_mask": mask, "use_cache": False}


def main(peer: str, *arguments: str) -> None:
    work = Workload(arguments)
    plan, pretrained = work.plan, work.pretrained
    config = plan.config
    length = config.max_length if peer == "paper" else None
    batches = [padded(batch, config, pretrained, length) for batch in work.batches()]

    auto = transformers.AutoModel if pretrained.causal else transformers.AutoModelForQuestionAnswering
    options = {"attn_implementation": "sdpa", "dtype": torch.float32}
    if config.model.random_weights:
        model = auto.from_config(pretrained.architecture, **options)
    else:
        model = auto.from_pretrained(plan.model.name, revision=plan.model.revision, **options)
    if pretrained.causal:
        model.base_model.register_forward_pre_hook(look_only_back, with_kwargs=True)
    if config.data.task != "span":
        model = Classifier(model.base_model, len(config.data.classes) or 1, 0.0 if pretrained.causal else 0.1)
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
        transformers.Trainer(
            model, settings, lambda items: items[0], batches, callbacks=[TakingTurns()]
        ).train()


if __name__ == "__main__":
    main(*sys.argv[1:])
