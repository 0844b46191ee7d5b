"""Every signal that comes with gazetune, by its name in `signals=[...]`."""

from lightning_modules.signals.base import Signal
from lightning_modules.signals.shipped.attention_entropy import AttentionEntropy
from lightning_modules.signals.shipped.attention_shift import AttentionShift
from lightning_modules.signals.shipped.cls import Cls
from lightning_modules.signals.shipped.entropy import Entropy
from lightning_modules.signals.shipped.received import Received
from lightning_modules.signals.shipped.rollout import Rollout
from lightning_modules.signals.shipped.saliency import Saliency
from lightning_modules.signals.shipped.surprisal import Surprisal

SIGNALS: dict[str, type[Signal]] = {
    "cls": Cls,
    "received": Received,
    "rollout": Rollout,
    "attention_entropy": AttentionEntropy,
    "attention_shift": AttentionShift,
    "saliency": Saliency,
    "surprisal": Surprisal,
    "entropy": Entropy,
}
