"""A trained U-Net, rearranged to give the same answers with less arithmetic and memory."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

# Row i says which of a kernel's three taps fall on tap i of four, over a doubled image.
_TAPS = ((0.0, 0.0, 1.0), (0.0, 1.0, 1.0), (1.0, 1.0, 0.0), (1.0, 0.0, 0.0))


def fold_normalisation(model: nn.Module) -> None:
    for parent in list(model.modules()):
        for (name, first), (next_name, second) in pairwise(list(parent.named_children())):
            if isinstance(first, nn.Conv2d) and isinstance(second, nn.BatchNorm2d):
                setattr(parent, name, fuse_conv_bn_eval(first, second))
                setattr(parent, next_name, nn.Identity())


class FoldedBlock:
    """A decoder's block, once normalisation is folded. It never makes the doubled image."""

    def __init__(self, block: nn.Module, channels: int, like: Tensor) -> None:
        """`channels` of its input come from below, and the rest from the encoder."""

        def placed(weight: Tensor) -> Tensor:
            return weight.detach().to(like).contiguous(memory_format=torch.channels_last)

        weight, taps = block.get_parameter("conv1.0.weight"), torch.tensor(_TAPS)
        self._enlarging = placed((taps @ weight[:, :channels] @ taps.T).transpose(0, 1))
        self._skipping = placed(weight[:, channels:])
        self._bias = block.get_parameter("conv1.0.bias").detach().to(like)
        self._rest = block.get_submodule("conv2")

    def __call__(self, below: Tensor, skip: Tensor) -> Tensor:
        found = functional.conv_transpose2d(below, self._enlarging, self._bias, stride=2, padding=1)
        if self._skipping.numel():
            found += functional.conv2d(skip, self._skipping, padding=1)
        finished: Tensor = self._rest(found.relu_())
        return finished
