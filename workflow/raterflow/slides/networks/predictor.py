"""A trained network, made fast, whose answer for a pixel does not depend on the tile."""

from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from raterflow.slides.grid import Pixels
from raterflow.slides.networks import network

_PARTS = ("encoder", "decoder", "segmentation_head")


class Predictor:
    def __init__(self, weights: Path) -> None:
        model, self.card = network.load(weights)
        self.margin = _reach(model, model, 2**self.card.depth)
        """No pixel further away than this affects a prediction."""
        self._decoder_margin = _reach(model, model.get_submodule("decoder"), 2**self.card.depth)
        _fold_normalisation(model)
        self._device, self._precision = network.device(), network.precision()
        self._model = network.placed(model).to(self._precision)

    @torch.inference_mode()
    def classes(self, image: Pixels) -> Pixels:
        """For all of `image` but its margin."""
        batch = network.normalised(torch.from_numpy(image).to(self._device)[None])
        encoder, decoder, head = map(self._model.get_submodule, _PARTS)
        # The decoder is the costly half, and needs far less of the margin.
        spare = self.margin - self._decoder_margin
        features = [
            _inner(own, spare >> n) for n, own in enumerate(encoder(batch.to(self._precision)))
        ]
        logits = _inner(head(decoder(features)), self._decoder_margin)[0]
        choose = _median if self.card.type == "stage" else _likeliest
        chosen: Pixels = choose(logits).cpu().numpy()
        return chosen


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


def _fold_normalisation(model: nn.Module) -> None:
    for parent in list(model.modules()):
        for (name, first), (next_name, second) in pairwise(list(parent.named_children())):
            if isinstance(first, nn.Conv2d) and isinstance(second, nn.BatchNorm2d):
                setattr(parent, name, fuse_conv_bn_eval(first, second))
                setattr(parent, next_name, nn.Identity())


def _reach(model: nn.Module, part: nn.Module, stride: int) -> int:
    """The sum of the reach of each layer in `part` and the head, and of enlargements' rounding."""
    reaches = [stride - 1]

    def note(layer: nn.Conv2d | nn.MaxPool2d, inputs: tuple[Tensor, ...]) -> None:
        kernel = layer.kernel_size if isinstance(layer.kernel_size, int) else layer.kernel_size[0]
        reaches.append(kernel // 2 * stride // inputs[0].shape[-1])

    within = {*part.modules(), *model.get_submodule(_PARTS[-1]).modules()}
    layers = [own for own in within if isinstance(own, nn.Conv2d | nn.MaxPool2d)]
    hooks = [layer.register_forward_pre_hook(note) for layer in layers]
    with torch.no_grad():
        model(torch.zeros(1, 3, stride, stride))
    for hook in hooks:
        hook.remove()
    return -(-sum(reaches) // stride) * stride
