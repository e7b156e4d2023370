"""Neural DNF on MNIST, across processes. A run that is started again resumes.

torchrun --nproc-per-node 2 mnist_dnf.py FOLDER_OF_GZIPPED_IDX_FILES --out runs/mnist
"""

import argparse
import gzip
import os
from pathlib import Path

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

import boat

BATCH = 128  # Over all ranks.


class NeuralDnf(nn.Module):
    def __init__(self, concepts: int = 8) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            *(nn.Conv2d(1, 16, 5), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(16, 32, 5), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(512, 128), nn.ReLU()),
            *(nn.Linear(128, concepts), batch_norm := nn.BatchNorm1d(concepts)),
        )
        nn.init.constant_(batch_norm.weight, 4)  # So that the logits stand out of SemHash's noise.
        self.semhash = boat.SemHash()
        self.dnf = boat.Dnf(concepts, classes=10, rules=32)

    def forward(self, images: Tensor, targets: Tensor, progress: float) -> tuple[Tensor, Tensor]:
        """Returns the loss and the concepts. DDP wants every use of a parameter in here."""
        logits = self.encoder(images)
        loss = boat.dnf_loss(
            self.dnf,
            self.dnf.weights(),
            self.semhash(logits),
            targets,
            progress,
            soft_concepts=logits.sigmoid(),
        )
        return loss, logits > 0


def read(folder: Path, part: str, device: torch.device) -> tuple[Tensor, Tensor]:
    def values(name: str, header: int) -> Tensor:
        data = gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes())
        return torch.frombuffer(bytearray(data), dtype=torch.uint8, offset=header).to(device)

    return values("images-idx3", 16).view(-1, 1, 28, 28) / 255, values("labels-idx1", 8).long()


def save(state: object, file: Path) -> None:
    """A worker that is killed halfway leaves the earlier file whole."""
    partial = file.with_suffix(".partial")
    with partial.open("wb") as stream:
        torch.save(state, stream)
        stream.flush()
        os.fsync(stream.fileno())
    partial.replace(file)


def train(model: NeuralDnf, images: Tensor, labels: Tensor, options: argparse.Namespace) -> None:
    rank, ranks = dist.get_rank(), dist.get_world_size()
    steps = len(images) // BATCH
    optimizer = boat.Optimizer(model, lr=2e-3, rate=1e-4)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, options.epochs * steps)
    checkpoint = options.out / "checkpoint.pt"
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=images.device)
        if state["plan"] != (options.epochs, options.seed, steps):
            raise SystemExit(f"{checkpoint} is of another run: choose another --out")
        model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
        schedule.load_state_dict(state["schedule"])
        if rank == 0:
            print(f"resuming after step {schedule.last_epoch}")

    replicas = DistributedDataParallel(model)
    for epoch in range(schedule.last_epoch // steps, options.epochs):
        # Seeded by the epoch, so that a checkpoint needs no generator's state. Though the ranks
        # share the seed, BOAT gives each its own noise.
        torch.manual_seed(1000 * options.seed + epoch)
        for batch in torch.randperm(len(images))[: steps * BATCH].view(steps, BATCH):
            rows = batch[rank::ranks]
            targets = nn.functional.one_hot(labels[rows], 10)
            progress = schedule.last_epoch / (options.epochs * steps)
            loss, concepts = replicas(images[rows], targets, progress)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            if schedule.last_epoch % 100 == 0 and progress < 0.8:
                boat.revive(model.dnf, optimizer, concepts, targets)
        if rank == 0:
            state = {"plan": (options.epochs, options.seed, steps), "model": model.state_dict()}
            save(
                state | {"optimizer": optimizer.state_dict(), "schedule": schedule.state_dict()},
                checkpoint,
            )
            print(f"epoch {epoch + 1}: {optimizer.statistics().total_flips} flips so far")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/mnist"))
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)

    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    torch.manual_seed(options.seed)
    model = NeuralDnf().to(device)
    train(model, *read(options.data, "train", device), options)
    if dist.get_rank() == 0:
        rules = model.dnf.extract_rules().simplify()
        rules.save(options.out / "rules.txt")
        images, labels = read(options.data, "t10k", device)
        with torch.no_grad():
            answers = rules.predict(model.eval().encoder(images) > 0)
        print(f"{rules}test accuracy {(answers == labels).float().mean():.4f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
