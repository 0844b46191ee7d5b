"""Fitting the lexical predictor's network by least absolute error."""

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold

from lightning_modules.predictors.lexical.network import Network

# Chosen by cross-validation on CMCL 2021's training sentences; see docs/lexical-gaze.md.
MEMBERS = 4
UNITS = 32
EPOCHS = 60
BATCH = 256
LEARNING_RATE = 0.01
WEIGHT_DECAY = 0.3
FOLDS = 4


def fit_network(features: NDArray[np.float32], gaze: NDArray[np.float32], seed: int = 0) -> Network:
    """Fit [words, measures] from [words, features].

    Several narrow networks train side by side, each on its own batches. Their mean is again one network,
    with all their hidden units, and it errs less than a network trained at that width.
    """
    random = torch.Generator().manual_seed(seed)
    inputs, targets = torch.tensor(features), torch.tensor(gaze)
    centre, spread = targets.median(dim=0).values, targets.std(dim=0)
    hidden_weight, hidden_bias = _layer(inputs.shape[1], UNITS, random)
    output_weight, output_bias = _layer(UNITS, targets.shape[1], random)
    groups = [
        {"params": [hidden_weight, output_weight], "weight_decay": WEIGHT_DECAY},
        {"params": [hidden_bias, output_bias], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, lr=LEARNING_RATE, fused=True)
    steps = EPOCHS * -(-len(inputs) // BATCH)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 - step / steps)
    for _ in range(steps):
        rows = torch.randint(len(inputs), (MEMBERS, BATCH), generator=random)
        hidden = torch.baddbmm(hidden_bias, inputs[rows], hidden_weight).relu()
        predicted = torch.baddbmm(output_bias, hidden, output_weight) * spread + centre
        optimizer.zero_grad()
        torch.nn.functional.l1_loss(predicted, targets[rows]).backward()
        optimizer.step()
        schedule.step()

    with torch.no_grad():
        return Network(
            lowest=features.min(axis=0),
            highest=features.max(axis=0),
            hidden_weight=torch.hstack(hidden_weight.unbind()).numpy(),
            hidden_bias=torch.hstack(hidden_bias.unbind())[0].numpy(),
            output_weight=(torch.vstack(output_weight.unbind()) * spread / MEMBERS).numpy(),
            output_bias=(output_bias.mean(dim=(0, 1)) * spread + centre).numpy(),
            ceiling=gaze.max(axis=0),
        )


def cross_validate(
    features: NDArray[np.float32], gaze: NDArray[np.float32], passages: NDArray[np.int64], seed: int = 0
) -> NDArray[np.float32]:
    """[words, measures]: each word's gaze, from a network that saw no word of its passage ([words])."""
    predicted = np.empty_like(gaze)
    for train, test in GroupKFold(FOLDS, shuffle=True, random_state=seed).split(features, groups=passages):
        predicted[test] = fit_network(features[train], gaze[train], seed)(features[test])
    return predicted


def _layer(inputs: int, outputs: int, random: torch.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    """A weight [members, inputs, outputs] and a bias [members, 1, outputs]."""
    weight = torch.randn(MEMBERS, inputs, outputs, generator=random) * 0.5 / inputs**0.5
    return weight.requires_grad_(), torch.zeros(MEMBERS, 1, outputs, requires_grad=True)
