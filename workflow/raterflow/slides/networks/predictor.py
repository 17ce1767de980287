"""A trained network, made fast, whose answer for a pixel does not depend on the tile."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from raterflow.slides.grid import Pixels
from raterflow.slides.networks import network
from raterflow.slides.networks.folding import FoldedBlock, fold_normalisation

_HEAD = "segmentation_head"


class Predictor:
    def __init__(self, weights: Path) -> None:
        model, self.card = network.load(weights)
        self.margin = _reach(model, model, 2**self.card.depth)
        """No pixel further away than this affects a prediction."""
        self._decoder_margin = _reach(model, model.get_submodule("decoder"), 2**self.card.depth)
        fold_normalisation(model)
        self._like = torch.empty(0, dtype=network.precision(), device=network.device())
        blocks = list(model.get_submodule("decoder.blocks").children())
        encoder: Any = model.get_submodule("encoder")
        widths = [encoder.out_channels[-1], *network.DECODER_CHANNELS[-len(blocks) : -1]]
        self._blocks = [FoldedBlock(*own, self._like) for own in zip(blocks, widths, strict=True)]
        network.placed(model).to(self._like.dtype)
        self._encoder, self._head = encoder, model.get_submodule(_HEAD)

    def classes(self, image: Pixels) -> Pixels:
        """For all of `image` but its margin."""
        choose = _median if self.card.type == "stage" else _likeliest
        with torch.inference_mode():
            chosen: Pixels = choose(self._logits(image)).cpu().numpy()
        return chosen

    def _logits(self, image: Pixels) -> Tensor:
        batch = network.normalised(torch.from_numpy(image).to(self._like.device)[None])
        # The decoder needs far less of the margin.
        spare, batch = self.margin - self._decoder_margin, batch.to(self._like)
        features = [_inner(own, spare >> n) for n, own in enumerate(self._encoder(batch))]
        decoded = features.pop()
        for block in self._blocks:
            decoded = block(decoded, features.pop())
        return _inner(self._head(decoded), self._decoder_margin)[0]


def _inner(batch: Tensor, margin: int) -> Tensor:
    return batch[..., margin : batch.shape[-2] - margin, margin : batch.shape[-1] - margin]


def _likeliest(logits: Tensor) -> Tensor:
    """As argmax, which is many times slower over so few channels."""
    best, *others = logits.contiguous()
    chosen = torch.zeros_like(best, dtype=torch.uint8)
    for code, own in enumerate(others, 1):
        chosen.masked_fill_(own > best, code)
        best = torch.maximum(best, own)
    return chosen


def _median(logits: Tensor) -> Tensor:
    """Stages are ordered, so doubt between 1 and 3 is best answered by 2."""
    below, chosen = 0.0, torch.zeros_like(logits[0], dtype=torch.uint8)
    for chance in logits.float().contiguous().softmax(0)[:-1]:
        below = below + chance
        chosen += below < 0.5
    return chosen


def _reach(model: nn.Module, part: nn.Module, stride: int) -> int:
    """The sum of the reach of each layer in `part` and the head, and of enlargements' rounding."""
    reaches = [stride - 1]

    def note(layer: nn.Conv2d | nn.MaxPool2d, inputs: tuple[Tensor, ...]) -> None:
        kernel = layer.kernel_size if isinstance(layer.kernel_size, int) else layer.kernel_size[0]
        reaches.append(kernel // 2 * stride // inputs[0].shape[-1])

    within = {*part.modules(), *model.get_submodule(_HEAD).modules()}
    layers = [own for own in within if isinstance(own, nn.Conv2d | nn.MaxPool2d)]
    hooks = [layer.register_forward_pre_hook(note) for layer in layers]
    with torch.no_grad():
        model(torch.zeros(1, 3, stride, stride))
    for hook in hooks:
        hook.remove()
    return -(-sum(reaches) // stride) * stride
