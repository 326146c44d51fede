"""SimpleNet and AlexNet on images: trained in torch, served as a graph."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from onnx import TensorProto
from torch import nn

from gazestate_drivers.samples import Floats
from gazestate_models.engine.model_inputs import Values
from gazestate_models.training.data.examples import Labels
from gazestate_models.training.methods.graph import INPUT, Graph

# The paper gives none, so these are the usual ones for Adam.
BATCH = 32
LEARNING_RATES = {"simplenet": 1e-3, "alexnet": 1e-4}


def _at_least(size: int, smallest: int) -> list[nn.Module]:
    return [nn.Upsample(smallest, mode="bilinear")] if size < smallest else []


def simplenet(channels: int, size: int, labels: int) -> nn.Sequential:
    side = ((max(size, 16) - 4) // 2 - 4) // 2
    return nn.Sequential(
        *_at_least(size, 16),
        *(nn.Conv2d(channels, 60, 5), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(60, 120, 5), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(120 * side * side, 120), nn.ReLU()),
        *(nn.Dropout(), nn.Linear(120, labels)),
    )


def alexnet(channels: int, size: int, labels: int) -> nn.Sequential:
    """The usual layout, whose strides leave nothing of an image under 63 pixels."""
    return nn.Sequential(
        *_at_least(size, 63),
        *(nn.Conv2d(channels, 64, 11, stride=4, padding=2), nn.ReLU(), nn.MaxPool2d(3, 2)),
        *(nn.Conv2d(64, 192, 5, padding=2), nn.ReLU(), nn.MaxPool2d(3, 2)),
        *(nn.Conv2d(192, 384, 3, padding=1), nn.ReLU()),
        *(nn.Conv2d(384, 256, 3, padding=1), nn.ReLU()),
        *(nn.Conv2d(256, 256, 3, padding=1), nn.ReLU(), nn.MaxPool2d(3, 2)),
        *(nn.AdaptiveAvgPool2d(6), nn.Flatten()),
        *(nn.Dropout(), nn.Linear(256 * 6 * 6, 4096), nn.ReLU()),
        *(nn.Dropout(), nn.Linear(4096, 4096), nn.ReLU()),
        nn.Linear(4096, labels),
    )


ARCHITECTURES = {"simplenet": simplenet, "alexnet": alexnet}


def _device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def _in_bytes(weights: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Whole numbers up to 127, and each output unit's step."""
    rest = tuple(range(1, weights.dim()))
    steps = weights.detach().abs().amax(rest, keepdim=True).clamp(min=1e-12) / 127
    return (weights.detach() / steps).round(), steps


@dataclass(frozen=True, slots=True)
class Network:
    layers: nn.Sequential
    shape: tuple[int, ...]  # of one stack of images
    channels: list[int]  # those that the layers see

    @classmethod
    def fit(
        cls, name: str, images: Values, y: Labels, channels: list[int], epochs: float, seed: int
    ) -> Self:
        """Train on a GPU if there is one. Weights end rounded to 8 bits, as they are saved."""
        torch.manual_seed(seed)
        layers = ARCHITECTURES[name](len(channels), images.shape[-1], int(y.max()) + 1)
        network = cls(layers, images.shape[1:], channels)
        network._train(images, y, epochs, LEARNING_RATES[name], np.random.default_rng(seed))
        for layer in layers.cpu().eval():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                layer.weight.data = torch.mul(*_in_bytes(layer.weight))
        return network

    def _batch(self, images: Values, device: torch.device) -> torch.Tensor:
        batch = torch.from_numpy(np.asarray(images[:, self.channels], np.float32))
        return batch.to(device, memory_format=torch.channels_last)

    def _train(
        self, images: Values, y: Labels, epochs: float, rate: float, rng: np.random.Generator
    ) -> None:
        device = _device()
        self.layers.to(device)
        order = np.concatenate([rng.permutation(len(y)) for _ in range(math.ceil(epochs))])
        order = order[: math.ceil(epochs * len(y))]
        batches = np.array_split(order, math.ceil(len(order) / BATCH))
        optimiser = torch.optim.Adam(self.layers.parameters(), rate, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, len(batches))
        loss = nn.CrossEntropyLoss(torch.tensor(1 / np.bincount(y)).float().to(device))
        for rows in batches:
            optimiser.zero_grad()
            logits = self.layers(self._batch(images[rows], device))
            loss(logits, torch.as_tensor(y[rows], dtype=torch.long, device=device)).backward()
            optimiser.step()
            schedule.step()
        optimiser.zero_grad()

    def predict(self, images: Values) -> Floats:
        # On the CPU, as in service: a GPU's convolutions round more coarsely.
        pieces = np.array_split(images, math.ceil(len(images) / BATCH))
        with torch.inference_mode():
            logits = [self.layers(self._batch(piece, torch.device("cpu"))) for piece in pieces]
        return torch.cat(logits).softmax(1).double().numpy()

    def graph(self) -> bytes:
        graph, value = Graph(*self.shape), INPUT
        if len(self.channels) < self.shape[0]:
            value = graph.add("Gather", value, np.array(self.channels, np.int64), axis=1)
        probe = torch.zeros(1, len(self.channels), *self.shape[1:])
        with torch.inference_mode():
            for layer in self.layers:
                value = _add_layer(graph, layer, value, probe.shape[-1])
                probe = layer(probe)
        return graph.finish(graph.add("Softmax", value, axis=1))


def _add_layer(graph: Graph, layer: nn.Module, value: str, side: int) -> str:
    match layer:
        case nn.Conv2d() | nn.Linear():
            whole, steps = _in_bytes(layer.weight)
            weights = graph.add("Cast", whole.to(torch.int8).numpy(), to=TensorProto.FLOAT)
            operands = value, graph.add("Mul", weights, steps.numpy()), layer.state_dict()["bias"]
            if isinstance(layer, nn.Linear):
                return graph.add("Gemm", *operands, transB=1)
            return graph.add("Conv", *operands, strides=layer.stride, pads=2 * layer.padding)
        case nn.MaxPool2d():
            window, stride = [layer.kernel_size] * 2, [layer.stride] * 2
            return graph.add("MaxPool", value, kernel_shape=window, strides=stride)
        case nn.Upsample() | nn.AdaptiveAvgPool2d():
            # Both mix rows, then columns, with the same weights: those seen on plain stripes.
            stripes = torch.eye(side)[None, :, None].expand(1, side, side, side)
            mixing = layer(stripes)[0, :, 0].numpy()
            return graph.add("MatMul", mixing.T, graph.add("MatMul", value, mixing))
        case nn.ReLU():
            return graph.add("Relu", value)
        case nn.Flatten():
            return graph.add("Flatten", value)
    return value  # dropout
