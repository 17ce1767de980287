"""The loss, from each patch's sums. Unlabelled pixels count for nothing."""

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
    """For each patch and class: cross-entropy, overlap, predicted area and labelled area."""
    logs = logits.float().contiguous().log_softmax(1)
    chances = logs.exp() * targets.sum(1, keepdim=True)
    terms = (-logs * targets, chances * targets, chances, targets)
    return torch.stack([term.sum((2, 3)) for term in terms], 1)


def loss_of(sums: Tensor, with_dice: bool) -> Tensor:
    """Stages, whose labels are noisy, go without Dice.

    Pooled, it keeps a rare class from being given up. By patch, it makes a false find cost much
    where there is little of the class, which is where it would upset the ranking of biopsies.
    """
    entropy, _, _, labelled = pooled = sums.sum(0)
    loss: Tensor = entropy.sum() / labelled.sum().clamp(min=1)
    return loss + _dice_loss(pooled) + _dice_loss(sums) / 2 if with_dice else loss


def _dice_loss(sums: Tensor) -> Tensor:
    _, overlap, predicted, labelled = sums.unbind(-2)
    loss: Tensor = 1 - ((2 * overlap + SMOOTHING) / (predicted + labelled + SMOOTHING)).mean()
    return loss
