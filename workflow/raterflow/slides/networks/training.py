"""The one training loop, for tissue, classes and stages alike."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from raterflow import files
from raterflow.errors import UserError
from raterflow.slides.networks import network
from raterflow.slides.networks.loss import loss_of, sums_of, targets_of
from raterflow.slides.networks.patches import Patch, Sampler, cut_patches
from raterflow.slides.networks.stains import restained
from raterflow.slides.orders import HISTORY_FILE, MODEL_FILE, TrainingOrder

BATCH, VALIDATION_BATCH = 8, 4
WARM_UP, WEIGHT_DECAY, AVERAGING = 0.05, 0.01, 0.99
VALIDATION_PATCHES_A_STEP = 2
"""This keeps validation to a quarter of an epoch's time."""


@network.explaining_memory()
def train(
    order: TrainingOrder, folder: Path, checkpoint: Path, progress: Callable[[str], None]
) -> None:
    """Write the best network and its history into `folder`, carrying on from any `checkpoint`."""
    settings = order.training
    network.make_repeatable(settings.threads)
    patches = cut_patches(order, validates=False, most=settings.patches)
    held_back = cut_patches(order, True, max(16, VALIDATION_PATCHES_A_STEP * settings.steps))
    if not (patches and held_back):
        part = "validation" if patches else "training"
        raise UserError(f"no {part} slide has a labelled pixel at this model's `pixel_size`.")
    trainer = _Trainer(order, Sampler(patches))
    history = trainer.resume(checkpoint)
    if history:
        progress(f"carrying on after epoch {len(history)}")
    while len(history) < settings.epochs and len(history) - _best(history) <= settings.patience:
        losses = {"training": trainer.epoch(len(history)), "validation": trainer.judge(held_back)}
        if not math.isfinite(sum(losses.values())):
            raise UserError("its training diverged. Lower `training.learning_rate`.")
        history.append(losses)
        trainer.keep(history, checkpoint)
        progress(f"epoch {len(history)}, validation loss {losses['validation']:.4f}")
    network.save(trainer.best, order.card, folder / MODEL_FILE)
    hardware = {"device": network.device().type, "precision": str(network.precision())}
    record = {"epochs": history, "kept": _best(history) + 1, "patches": len(patches)} | hardware
    files.write_json(folder / HISTORY_FILE, record)


def _best(history: list[dict[str, float]]) -> int:
    return min(range(len(history)), key=lambda epoch: history[epoch]["validation"], default=0)


def _move_average(averages: Sequence[Tensor], news: Sequence[Tensor], count: Tensor | int) -> None:
    kept = min(AVERAGING, (1 + int(count)) / (10 + int(count)))
    for average, new in zip(averages, news, strict=True):
        average.copy_(new.lerp(average, kept) if new.is_floating_point() else new)


class _Trainer:
    def __init__(self, order: TrainingOrder, sampler: Sampler) -> None:
        self._order, self._sampler, self._device = order, sampler, network.device()
        torch.manual_seed(order.seed)
        start = order.training.pretrained
        model = network.build(order.card, start if isinstance(start, Path) else None)
        self._model = network.placed(model)
        # The running average of the weights is steadier than they are, and is what is kept.
        self._average = AveragedModel(
            self._model, multi_avg_fn=_move_average, use_buffers=True
        ).eval()
        self._optimiser = torch.optim.AdamW(model.parameters(), weight_decay=WEIGHT_DECAY)
        self._with_dice = order.card.type != "stage"
        self.best: dict[str, Tensor] = {}

    def epoch(self, number: int) -> float:
        """Seeded by its number, so that a resumed run equals one that was never stopped."""
        settings, total = self._order.training, 0.0
        chance = np.random.default_rng([self._order.seed, number])
        for step in range(settings.steps):
            done = (number * settings.steps + step + 0.5) / (settings.epochs * settings.steps)
            rate = settings.learning_rate * min(done / WARM_UP, (1 + math.cos(math.pi * done)) / 2)
            self._optimiser.param_groups[0]["lr"] = rate
            batch = [self._sampler.draw(chance) for _ in range(BATCH)]
            loss = loss_of(self._sums(self._model, batch, chance), self._with_dice)
            self._optimiser.zero_grad()
            torch.autograd.backward(loss)
            self._optimiser.step()
            self._average.update_parameters(self._model)
            total += loss.item()
        return total / settings.steps

    def judge(self, patches: list[Patch]) -> float:
        starts = range(0, len(patches), VALIDATION_BATCH)
        with torch.no_grad():
            sums = [self._sums(self._average, patches[i : i + VALIDATION_BATCH]) for i in starts]
        return float(loss_of(torch.cat(sums), self._with_dice))

    def _sums(
        self, model: nn.Module, batch: list[Patch], chance: np.random.Generator | None = None
    ) -> Tensor:
        images = torch.from_numpy(np.stack([patch.image for patch in batch])).to(self._device)
        inputs = network.normalised(restained(images, chance) if chance else images)
        is_halved = network.precision() == torch.bfloat16
        with torch.autocast(self._device.type, torch.bfloat16, enabled=is_halved):
            logits = model(inputs)
        return sums_of(logits, targets_of(batch).to(self._device))

    def _parts(self) -> dict[str, Any]:
        return {"model": self._model, "average": self._average, "optimiser": self._optimiser}

    def keep(self, history: list[dict[str, float]], checkpoint: Path) -> None:
        if _best(history) == len(history) - 1:
            self.best = {k: v.clone() for k, v in self._average.module.state_dict().items()}
        state = {name: part.state_dict() for name, part in self._parts().items()}
        with files.atomic(checkpoint) as partial, partial.open("wb") as file:
            torch.save(state | {"history": history, "best": self.best}, file)

    def resume(self, checkpoint: Path) -> list[dict[str, float]]:
        try:
            state = torch.load(checkpoint, "cpu", weights_only=True)
        except (OSError, EOFError, RuntimeError, UnpicklingError):
            return []  # There is none, or it is damaged.
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self.best = state["best"]
        return list(state["history"])
