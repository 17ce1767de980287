"""A U-Net on a ResNet, and its file. The file holds numbers and a card, and no code."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import segmentation_models_pytorch as smp
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from safetensors.torch import save as serialised
from torch import Tensor, nn

from raterflow.errors import UserError
from raterflow.slides.cards import CARD, read_card
from raterflow.slides.orders import Card

DECODER_CHANNELS = (64, 48, 32, 16)
IMAGENET_MEAN, IMAGENET_SD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def build(card: Card, encoder_weights: Path | None = None) -> nn.Module:
    network: nn.Module = smp.Unet(
        f"tu-{card.encoder}",
        encoder_depth=card.depth,
        encoder_weights=None,
        decoder_channels=DECODER_CHANNELS[-card.depth :],
        classes=len(card.classes),
    )
    if encoder_weights:
        _fill(network.get_submodule("encoder.model"), encoder_weights, f"a {card.encoder}")
    return network


def save(weights: dict[str, Tensor], card: Card, path: Path) -> None:
    plain = {name: tensor.cpu().contiguous() for name, tensor in weights.items()}
    path.write_bytes(serialised(plain, {CARD: card.model_dump_json()}))


def load(path: Path) -> tuple[nn.Module, Card]:
    card = read_card(path)
    network = build(card)
    _fill(network, path, "the network that it describes")
    return network.eval(), card


def _fill(network: nn.Module, path: Path, what: str) -> None:
    try:
        stored = load_file(path)
        network.load_state_dict({name: stored[name] for name in network.state_dict()})
    except (SafetensorError, OSError, KeyError, RuntimeError) as error:
        raise UserError(f"{path} is not a safetensors file with the weights of {what}.") from error


def normalised(images: Tensor) -> Tensor:
    """From a batch of RGB images, channels last and from 0 to 255, to a network's input."""
    mean, sd = (
        255 * torch.tensor(own, device=images.device) for own in (IMAGENET_MEAN, IMAGENET_SD)
    )
    return (images - mean).div_(sd).permute(0, 3, 1, 2)


def placed(network: nn.Module) -> nn.Module:
    return network.to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return,unused-ignore]


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def precision() -> torch.dtype:
    """Half the bits, where the hardware computes with them: it is three times as fast."""
    if torch.cuda.is_available():
        has_bfloat = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if has_bfloat else torch.float32


@contextmanager
def explaining_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise UserError(
            "The GPU ran out of memory. Run with fewer `--cores`, so that fewer jobs share it."
        ) from error


def make_repeatable(threads: int) -> None:
    torch.set_num_threads(threads)
    torch.backends.cudnn.deterministic = True
    torch.backends.cudnn.benchmark = False
