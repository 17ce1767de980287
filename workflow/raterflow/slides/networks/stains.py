"""Stain augmentation: the same tissue, as another laboratory and scanner might show it."""

import numpy as np
import torch
from torch import Tensor

# Optical densities of haematoxylin, eosin and a third stain (Ruifrok and Johnston, 2001).
STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
STRENGTH_SD, STAIN_SD, HUE_SD, LAMP_SD = 0.15, 0.12, 0.03, 0.025


def restained(images: Tensor, chance: np.random.Generator) -> Tensor:
    """Of a batch with channels last. It never blurs, since blur is an artefact to be found."""
    count = len(images)
    amounts = np.exp(
        chance.normal(0, STRENGTH_SD, (count, 1, 1)) + chance.normal(0, STAIN_SD, (count, 3, 1))
    )
    mixing = np.linalg.inv(STAINS) @ (amounts * (STAINS + chance.normal(0, HUE_SD, (count, 3, 3))))
    lamp = chance.normal(0, LAMP_SD, (count, 1, 1)) + chance.normal(0, LAMP_SD / 2, (count, 1, 3))
    density = torch.log((images.flatten(1, 2) + 1.0) / 256)
    shifted = torch.baddbmm(density.new_tensor(lamp), density, density.new_tensor(mixing))
    return (shifted.exp_() * 256 - 1).clamp_(0, 255).view(images.shape)
