"""The attention that reaches the readout token through all the layers (Abnar & Zuidema 2020)."""

import torch
from torch import Tensor

from lightning_modules.signals.base import Signal
from lightning_modules.signals.model import Need
from lightning_modules.signals.model_pass import ModelPass


class Rollout(Signal):
    """One row of the product, over layers, of half the heads' mean attention plus half the identity."""

    needs = Need.ATTENTION

    def __call__(self, model_pass: ModelPass) -> Tensor:
        batch = model_pass.batch
        flow = torch.zeros(len(batch.ids), device=batch.ids.device)
        flow[self.model.backbone.readout(batch)] = 1
        for index, row in enumerate(flow.split(batch.lengths)):
            # From the last layer down, only the one row is ever multiplied.
            for layer in reversed(model_pass.layers):
                row.lerp_((row @ layer.weights(index)).mean(0), 0.5)
        return flow
