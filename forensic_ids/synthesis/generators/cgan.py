"""The class-conditional GAN for minority classes: one for each class, on min-max scaled rows."""

from typing import Any

import numpy as np
import torch
from torch import nn

from forensic_ids.flows.rows import Floats, Integers, Rows
from forensic_ids.progress import Progress, parts_of
from forensic_ids.synthesis.generators.encoding import Encoding
from forensic_ids.synthesis.torch_runs import best_device, seeded

# As the paper states them.
_GENERATOR_RATE = 2e-4
_DISCRIMINATOR_RATE = 1e-4
_BETAS = (0.5, 0.999)
_BATCH = 128

# The paper leaves these open.
_NOISE = 100
_WIDTH = 256
_DROPOUT = 0.3
_STABLE_EPOCHS = 20
_STABLE_LOSS = 0.002

_SAMPLE_BATCH = 20_000


def draw_cgan(
    train: Rows, counts: Integers, epochs: int, seed: int, progress: Progress
) -> list[Floats]:
    encoding = Encoding.min_max(train)
    made = [train.values[:0]] * len(counts)
    wanted = np.flatnonzero(counts)
    with seeded(seed):
        labels = torch.eye(len(counts), device=best_device())
        for number, report in zip(
            wanted, parts_of(progress, train.class_counts()[wanted]), strict=True
        ):
            points = encoding.encode(train.values[train.classes == number])
            real = torch.tensor(points, dtype=torch.float32, device=best_device())
            generator = _train(real, labels[number], epochs, report).eval()
            sizes = np.diff([*range(0, counts[number], _SAMPLE_BATCH), counts[number]])
            with torch.no_grad():
                drawn = torch.cat([_fake(generator, labels[number], size).cpu() for size in sizes])
            made[number] = encoding.decode(drawn.double().numpy())
    return made


def _networks(columns: int, classes: int) -> tuple[Any, Any]:
    generator = nn.Sequential(
        *(nn.Linear(_NOISE + classes, _WIDTH), nn.BatchNorm1d(_WIDTH), nn.ReLU()),
        *(nn.Linear(_WIDTH, _WIDTH), nn.BatchNorm1d(_WIDTH), nn.ReLU()),
        *(nn.Linear(_WIDTH, columns), nn.Sigmoid()),
    )
    discriminator = nn.Sequential(
        *(nn.Linear(columns + classes, _WIDTH), nn.LeakyReLU(0.2), nn.Dropout(_DROPOUT)),
        *(nn.Linear(_WIDTH, _WIDTH), nn.LeakyReLU(0.2), nn.Dropout(_DROPOUT)),
        nn.Linear(_WIDTH, 1),
    )
    return generator.to(best_device()), discriminator.to(best_device())


def _train(real: Any, label: Any, epochs: int, progress: Progress) -> Any:
    generator, discriminator = _networks(real.shape[1], len(label))
    forging = torch.optim.Adam(generator.parameters(), _GENERATOR_RATE, _BETAS)
    judging = torch.optim.Adam(discriminator.parameters(), _DISCRIMINATOR_RATE, _BETAS)

    def loss(rows: Any, truth: float) -> Any:
        verdict = discriminator(_labelled(rows, label))
        wanted = torch.full_like(verdict, truth)
        return nn.functional.binary_cross_entropy_with_logits(verdict, wanted)

    history: list[float] = []
    for epoch in range(epochs):
        losses = []
        for batch in torch.randperm(len(real)).split(_BATCH):
            fake = _fake(generator, label, _BATCH)
            losses.append(_step(judging, loss(real[batch], 1) + loss(fake.detach(), 0)))
            _step(forging, loss(fake, 1))
        history.append(float(np.mean(losses)))
        progress((epoch + 1) / epochs)
        if len(history) >= _STABLE_EPOCHS and np.ptp(history[-_STABLE_EPOCHS:]) < _STABLE_LOSS:
            break
    return generator


def _step(optimizer: Any, loss: Any) -> float:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return float(loss.detach())


def _fake(generator: Any, label: Any, count: int) -> Any:
    return generator(_labelled(torch.randn(int(count), _NOISE, device=label.device), label))


def _labelled(rows: Any, label: Any) -> Any:
    return torch.cat([rows, label.expand(len(rows), -1)], dim=1)
