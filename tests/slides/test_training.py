import json

import numpy as np
import pytest
import torch
from slides.made import SmallStudy, noise

from raterflow.slides.grid import UNLABELLED
from raterflow.slides.networks import training
from raterflow.slides.networks.loss import loss_of, sums_of, targets_of
from raterflow.slides.networks.patches import Patch
from raterflow.slides.networks.stains import restained


@pytest.fixture
def order(tmp_path):
    brief = {"epochs": 3, "steps": 2, "pretrained": False}
    return SmallStudy(tmp_path, training=brief).plan().models["fat"].order


def trained(order, folder, progress=lambda text: None):
    folder.mkdir(exist_ok=True)
    training.train(order, folder, folder / "checkpoint", progress)
    return (folder / "model.safetensors").read_bytes()


def test_a_resumed_run_equals_an_unbroken_one_and_another_seed_does_not(order, tmp_path):
    def stop(text):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(order, tmp_path / "broken", stop)
    said, unbroken = [], trained(order, tmp_path / "whole")
    assert trained(order, tmp_path / "broken", said.append) == unbroken
    assert [text.split(",")[0] for text in said] == [
        "carrying on after epoch 1",
        "epoch 2",
        "epoch 3",
    ]
    (tmp_path / "broken" / "checkpoint").write_text("damaged")
    assert trained(order, tmp_path / "broken") == unbroken
    assert trained(order.model_copy(update={"seed": 2}), tmp_path / "other") != unbroken
    assert tmp_path.name.encode() not in unbroken


def test_training_stops_early_and_keeps_the_best_epoch(order, tmp_path, monkeypatch):
    losses, states = iter([0.9, 0.5, 0.6, 0.7, 0.1]), []

    def judge(trainer, patches):
        states.append(trainer._average.module.segmentation_head[0].bias.detach().clone())
        return next(losses)

    monkeypatch.setattr(training._Trainer, "judge", judge)
    settings = order.training.model_copy(update={"epochs": 9, "patience": 2})
    trained(order.model_copy(update={"training": settings}), tmp_path / "m")
    history = json.loads((tmp_path / "m" / "history.json").read_text())
    assert (len(history["epochs"]), history["kept"]) == (4, 2)
    kept, _ = training.network.load(tmp_path / "m" / "model.safetensors")
    assert torch.equal(kept.segmentation_head[0].bias, states[1])


def test_the_loss_is_cross_entropy_and_ignores_unlabelled_pixels():
    labels = np.random.default_rng(1).choice([0, 1, 2, UNLABELLED], (8, 8)).astype(np.uint8)
    targets = targets_of([Patch(None, labels, None, np.eye(3, dtype="f4"))])
    logits = torch.randn(1, 3, 8, 8, generator=torch.Generator().manual_seed(1), requires_grad=True)
    expected = torch.nn.functional.cross_entropy(
        logits, torch.tensor(labels)[None].long(), ignore_index=UNLABELLED
    )
    assert loss_of(sums_of(logits, targets), False).item() == pytest.approx(expected.item())
    loss_of(sums_of(logits, targets), True).backward()
    assert np.array_equal(logits.grad[0].abs().sum(0) > 0, labels != UNLABELLED)


def test_a_bridge_teaches_half_of_each_stage(tmp_path):
    study = SmallStudy(tmp_path, held_out_annotated=0).with_stage_model()
    study.ratings = [row | {"grade": "1-2"} for row in study.ratings]
    study.ratings += [row | {"reader": "B", "grade": "2"} for row in study.ratings]
    examples = study.plan().models["stage"].order.examples
    assert {example.stages for example in examples} == {(0, 0.25, 0.75)}


def test_restaining_changes_tissue_and_leaves_glass_bright():
    images = torch.from_numpy(np.stack([noise(16, 16)] * 64))
    images[:, 0, 0] = 245
    found = restained(images, np.random.default_rng(1))
    assert 5 < found[:, 8, 8, 1].std() < 40
    assert (found[:, 8, 8].mean(0) - images[0, 8, 8]).abs().max() < 8
    assert found[:, 0, 0].min() > 215
