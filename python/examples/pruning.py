"""Prunes a trained network to 2:4 and to 90% sparsity, by masks with an exact budget of ones.

The network predicts each character of a text from the eight before it. Each mask starts from the
largest weights. Pruning by magnitude keeps it so, and BOAT goes on to swap its bits. Both fine-tune
the weights, on the same batches.

python pruning.py TEXT
"""

import argparse
import copy
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

import boat

CONTEXT = 8


class Masked(nn.Module):
    """Multiplies weights by a mask that keeps so many `ones` of every `per`."""

    def __init__(self, weight: Tensor, ones: int, per: int | None) -> None:
        super().__init__()
        sizes = weight.detach().abs().view(-1, per or weight.numel())
        ordered, order = sizes.sort(descending=True)
        largest = (order.argsort() < ones).view_as(weight)
        self.mask = boat.BinaryParameter(largest, None, ones=ones, per=per or "tensor", inertia=2)
        # The further a weight is from the cut, the more evidence it takes to swap its bit.
        cut = ordered[:, ones - 1 : ones + 1].mean(1, keepdim=True)
        self.mask.set_firmness((256 * (sizes - cut).abs() / sizes.mean()).view_as(weight))

    def forward(self, weight: Tensor) -> Tensor:
        masked: Tensor = weight * self.mask()
        return masked


def pruned(dense: nn.Module, sparsity: str, learns_masks: bool) -> nn.Module:
    model = copy.deepcopy(dense)
    for layer in [it for it in model.modules() if isinstance(it, nn.Linear)]:
        ones, per = (2, 4) if sparsity == "2:4" else (layer.weight.numel() // 10, None)
        masked = Masked(layer.weight, ones, per).requires_grad_(learns_masks)
        parametrize.register_parametrization(layer, "weight", masked)
    return model


def loss_of(model: nn.Module, windows: Tensor) -> Tensor:
    return nn.functional.cross_entropy(model(windows[:, :-1]), windows[:, -1])


def train(model: nn.Module, windows: Tensor, steps: int, lr: float, seed: int) -> nn.Module:
    optimizer = boat.Optimizer(model.train(), lr, weight_decay=0.1, require_bits=False)
    optimizer.set_schedules(lr=boat.cosine_schedule(steps))
    generator = torch.Generator().manual_seed(seed)
    for step, rows in enumerate(torch.randint(len(windows), (steps, 256), generator=generator)):
        if step == steps * 3 // 4:  # From here on, the weights settle under masks that stay.
            for masked in [it for it in model.modules() if isinstance(it, Masked)]:
                masked.requires_grad_(False)
        optimizer.zero_grad()
        loss_of(model, windows[rows]).backward()
        optimizer.step()
    return model.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    alphabet, text = torch.tensor(list(args.text.read_bytes())).unique(return_inverse=True)
    parts = text.tensor_split([len(text) * 17 // 20, len(text) * 9 // 10])
    training, validation, test = (it.unfold(0, CONTEXT + 1, 1) for it in parts)

    torch.manual_seed(args.seed)
    one_hot = nn.Embedding.from_pretrained(torch.eye(len(alphabet)))
    dense = nn.Sequential(
        *(one_hot, nn.Flatten(), nn.Linear(CONTEXT * len(alphabet), 64), nn.ReLU()),
        *(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, len(alphabet))),
    )
    train(dense, training, 6000, 1e-2, args.seed)
    print(f"dense: perplexity {loss_of(dense, test).exp().item():.3f}")
    for sparsity in ("2:4", "90%"):
        for method in ("magnitude", "boat"):
            # Each method gets the learning rate that serves it best.
            trials = [
                train(pruned(dense, sparsity, method == "boat"), training, 2000, lr, args.seed + 1)
                for lr in (3e-3, 1e-2, 3e-2)
            ]
            best = min(trials, key=lambda model: loss_of(model, validation).item())
            print(f"{sparsity} by {method}: perplexity {loss_of(best, test).exp().item():.3f}")


if __name__ == "__main__":
    main()
