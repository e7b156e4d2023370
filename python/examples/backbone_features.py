"""Writes a pretrained backbone's features of CIFAR-10, for `boat zoo train features`.

    python backbone_features.py cifar-10-binary.tar.gz cifar10.safetensors
    boat zoo train features --data cifar10.safetensors

It needs `transformers`, and downloads facebook/dinov2-small (88 MB) from Hugging Face.
"""

import argparse
import json
import tarfile
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from transformers import AutoModel

# The backbone was trained on images that were standardised as ImageNet's are.
MEAN = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
DEVIATION = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)


def read_archive(file: Path) -> dict[str, bytes]:
    with tarfile.open(file, "r|*") as archive:
        streams = ((Path(it.name).name, archive.extractfile(it)) for it in archive)
        return {name: stream.read() for name, stream in streams if stream is not None}


def records_in(files: dict[str, bytes], prefix: str) -> Tensor:
    """Returns a row for each image: its label, and then 3 x 32 x 32 pixels."""
    joined = bytearray().join(files[name] for name in sorted(files) if name.startswith(prefix))
    return torch.frombuffer(joined, dtype=torch.uint8).view(-1, 3073)


@torch.inference_mode()
def features_of(backbone: nn.Module, pixels: Tensor, size: int) -> Tensor:
    """Returns the class token of each image, [images, 384]."""
    weight = next(backbone.parameters())
    parts = []
    for batch in pixels.view(-1, 3, 32, 32).split(32):
        images = nn.functional.interpolate(batch / 255, size, mode="bicubic").clamp(0, 1)
        parts.append(backbone(((images - MEAN) / DEVIATION).to(weight)).pooler_output.cpu())
    return torch.cat(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path, help="CIFAR-10's binary version")
    parser.add_argument("out", type=Path, help="the safetensors file to write")
    parser.add_argument("--size", type=int, default=112, help="the side that images are scaled to")
    parser.add_argument("--images", type=int, help="take only so many of each split")
    # On a CPU without instructions for it, bfloat16 is many times slower.
    has_bfloat16 = torch.cuda.is_available() or torch.ops.mkldnn._is_mkldnn_bf16_supported()
    dtype = "bfloat16" if has_bfloat16 else "float32"
    parser.add_argument("--dtype", choices=["bfloat16", "float32"], default=dtype)
    arguments = parser.parse_args()

    files = read_archive(arguments.archive)
    backbone = AutoModel.from_pretrained("facebook/dinov2-small", dtype=arguments.dtype)
    backbone.to("cuda" if torch.cuda.is_available() else "cpu")
    tensors = {}
    for split, prefix in (("", "data_batch"), ("test_", "test_batch")):
        records = records_in(files, prefix)[: arguments.images]
        tensors[f"{split}features"] = features_of(backbone, records[:, 1:], arguments.size)
        tensors[f"{split}labels"] = records[:, 0].long()
    classes = files["batches.meta.txt"].decode().split()
    save_file(tensors, arguments.out, metadata={"classes": json.dumps(classes)})


if __name__ == "__main__":
    main()
