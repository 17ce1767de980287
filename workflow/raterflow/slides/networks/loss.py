"""The loss, from sums that can be added over batches. Unlabelled pixels count for nothing."""

import numpy as np
import torch
from torch import Tensor

from raterflow.slides.networks.patches import Patch

SMOOTHING = 100.0
"""Pixels added to both sides of Dice, so that a class which is absent costs nothing."""


def targets_of(patches: list[Patch]) -> Tensor:
    """For each patch, class and pixel, its chance. All are 0 where there is no label."""
    targets = np.zeros((len(patches), patches[0].meanings.shape[1], *patches[0].labels.shape), "f4")
    for own, patch in zip(targets, patches, strict=True):
        for label, meaning in enumerate(patch.meanings):
            for code in np.flatnonzero(meaning):
                own[code] += meaning[code] * (patch.labels == label)
    return torch.from_numpy(targets)


def sums_of(logits: Tensor, targets: Tensor) -> Tensor:
    """For each class: cross-entropy, overlap, predicted area and labelled area."""
    logs = logits.float().contiguous().log_softmax(1)
    chances = logs.exp() * targets.sum(1, keepdim=True)
    terms = (-logs * targets, chances * targets, chances, targets)
    return torch.stack([term.sum((0, 2, 3)) for term in terms])


def loss_of(sums: Tensor, with_dice: bool) -> Tensor:
    """Dice keeps a rare class from being given up. Stages, whose labels are noisy, go without."""
    entropy, overlap, predicted, labelled = sums
    loss: Tensor = entropy.sum() / labelled.sum().clamp(min=1)
    dice: Tensor = (2 * overlap + SMOOTHING) / (predicted + labelled + SMOOTHING)
    return loss + 1 - dice.mean() if with_dice else loss
