"""Makes DistilGPT2 binary, and teaches it Shakespeare's plays. It needs transformers.

python binarize_gpt2.py --planes 2
"""

import argparse
from pathlib import Path

import distillation
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForCausalLM, AutoTokenizer

NAME = "distilbert/distilgpt2"
URL = "https://raw.githubusercontent.com/karpathy/char-rnn/master/data/tinyshakespeare/input.txt"
BATCH, LENGTH = 4, 128


def inputs_and_labels(passages: Tensor) -> tuple[Tensor, Tensor]:
    """Each token's label is the next one."""
    return passages[:, :-1], passages[:, 1:].flatten()


class Shakespeare:
    skip: tuple[str, ...] = ()  # The head is tied to the embedding, so it stays as it is.
    blocks = tuple(f"transformer.h.{block}" for block in range(6))
    teacher_lr = 2e-4

    def __init__(self, args: argparse.Namespace) -> None:
        file = args.data or args.out / "input.txt"
        if args.data is None and not file.exists():
            args.out.mkdir(parents=True, exist_ok=True)
            torch.hub.download_url_to_file(URL, str(file))
        text = file.read_text(encoding="utf-8-sig")
        tokens = torch.tensor(AutoTokenizer.from_pretrained(NAME).encode(text, verbose=False))
        # The last tenth is for testing, and the twentieth before it for validation.
        ends = [len(tokens) * 17 // 20, len(tokens) * 9 // 10]
        self.tokens, validation, test = tokens.to(args.device).tensor_split(ends)
        scored = validation if args.validate else test
        self.scored = scored.unfold(0, LENGTH + 1, LENGTH)[: args.score_at_most]

    def pretrained(self) -> nn.Module:
        model: nn.Module = AutoModelForCausalLM.from_pretrained(
            NAME, use_cache=False, attn_pdrop=0, embd_pdrop=0, resid_pdrop=0
        )
        model.get_submodule("transformer.wte").requires_grad_(False)
        return model

    def batch(self) -> tuple[Tensor, Tensor]:
        passages = self.tokens.unfold(0, LENGTH + 1, 1)
        return inputs_and_labels(passages[torch.randint(len(passages), (BATCH,))])

    def logits(self, model: nn.Module, inputs: Tensor) -> Tensor:
        logits: Tensor = model(inputs).logits
        return logits.flatten(0, 1)

    @torch.no_grad()
    def scores(self, model: nn.Module) -> dict[str, float]:
        losses = [
            functional.cross_entropy(self.logits(model, inputs), labels, reduction="none")
            for inputs, labels in map(inputs_and_labels, self.scored.split(BATCH))
        ]
        return {"perplexity": torch.cat(losses).mean().exp().item()}

    def one_input(self) -> Tensor:
        return self.tokens[None, :1].cpu()


if __name__ == "__main__":
    parser = distillation.make_parser(
        __doc__,
        "distilgpt2",
        planes=2,
        teacher_steps=400,
        steps=400,
        lr=1e-3,
        inertia=2,
        latent_lr=6e-3,
    )
    parser.add_argument("--data", type=Path, help="a text in UTF-8; by default, downloaded")
    arguments = parser.parse_args()
    distillation.run(Shakespeare(arguments), arguments)
