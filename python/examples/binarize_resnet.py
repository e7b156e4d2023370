"""Makes ImageNet's ResNet-18 binary, and teaches it CIFAR-10. It needs timm and torchvision.

python binarize_resnet.py --planes 1
"""

import argparse
from pathlib import Path

import distillation
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.datasets.utils import download_and_extract_archive

URL = "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz"
MD5 = "c32a1d4ab5d03f1284b67883e8d87530"
BATCH = 128
HELD_OUT = 5000  # The last training images, which serve for validation.


def read(folder: Path, names: list[str], device: str) -> tuple[Tensor, Tensor]:
    """Returns bytes, [images, 3, 32, 32], and labels. A record is a label and then its pixels."""
    data = bytearray().join((folder / name).read_bytes() for name in names)
    records = torch.frombuffer(data, dtype=torch.uint8).view(-1, 3073).to(device)
    return records[:, 1:].view(-1, 3, 32, 32), records[:, 0].long()


def normalized(images: Tensor) -> Tensor:
    mean, deviation = torch.tensor(
        [timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD], device=images.device
    ).view(2, 3, 1, 1)
    scaled: Tensor = (images / 255 - mean) / deviation
    return scaled.contiguous(memory_format=torch.channels_last)


class Cifar10:
    skip: tuple[str, ...] = ("conv1", "fc")
    blocks = tuple(f"layer{stage}.{block}" for stage in range(1, 5) for block in range(2))
    teacher_lr = 2e-3

    def __init__(self, args: argparse.Namespace) -> None:
        folder = args.data or args.out / "cifar-10-batches-bin"
        if args.data is None and not folder.exists():
            download_and_extract_archive(URL, args.out, md5=MD5)
        images, labels = read(folder, [f"data_batch_{n}.bin" for n in range(1, 6)], args.device)
        self.images, self.labels = images[:-HELD_OUT], labels[:-HELD_OUT]
        scored = images[-HELD_OUT:], labels[-HELD_OUT:]
        if not args.validate:
            scored = read(folder, ["test_batch.bin"], args.device)
        self.scored = [it[: args.score_at_most] for it in scored]

    def pretrained(self) -> nn.Module:
        model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=10)
        return model.to(memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]

    def batch(self) -> tuple[Tensor, Tensor]:
        """Draws images, shifts each by up to 4 pixels, and mirrors half of them."""
        rows = torch.randint(len(self.images), (BATCH,))
        crops = functional.pad(self.images[rows], (4, 4, 4, 4)).unfold(2, 32, 1).unfold(3, 32, 1)
        top, left = torch.randint(9, (2, BATCH))
        images = crops[torch.arange(BATCH), :, top, left]
        images[::2] = images[::2].flip(3)
        return normalized(images), self.labels[rows]

    def logits(self, model: nn.Module, inputs: Tensor) -> Tensor:
        logits: Tensor = model(inputs)
        return logits

    @torch.no_grad()
    def scores(self, model: nn.Module) -> dict[str, float]:
        images, labels = self.scored
        answers = torch.cat([model(normalized(it)).argmax(1) for it in images.split(BATCH)])
        return {"accuracy": 100 * answers.eq(labels).float().mean().item()}

    def one_input(self) -> Tensor:
        return normalized(self.images[:1].cpu())


if __name__ == "__main__":
    parser = distillation.make_parser(
        __doc__,
        "resnet18",
        planes=1,
        teacher_steps=4000,
        steps=4000,
        lr=6e-3,
        inertia=0.5,
        latent_lr=4e-2,
    )
    parser.add_argument("--data", type=Path, help="cifar-10-batches-bin; by default, downloaded")
    arguments = parser.parse_args()
    distillation.run(Cifar10(arguments), arguments)
