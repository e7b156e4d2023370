"""Train PyTorch models that mix binary and continuous parameters. See docs/python.md."""

from boat._build import __version__  # It refuses another PyTorch, so it comes first.

# isort: split
from boat._cnf import CnfForm, CnfLoss
from boat._dnf import Dnf, DnfWeights, SemHash, revive
from boat._dnf_loss import dnf_loss
from boat._files import load_archive, load_packed, save_archive, save_packed
from boat._layers import (
    BinaryConv1d,
    BinaryConv2d,
    BinaryConv3d,
    BinaryLinear,
    Estimator,
    Sign,
    ste_sign,
)
from boat._native import Cnf, CnfLiteral, RuleSet
from boat._optimizers import Bop, Optimizer, Statistics
from boat._parameter import BinaryParameter, Coding, Method, set_method

__all__ = [
    "BinaryConv1d",
    "BinaryConv2d",
    "BinaryConv3d",
    "BinaryLinear",
    "BinaryParameter",
    "Bop",
    "Cnf",
    "CnfForm",
    "CnfLiteral",
    "CnfLoss",
    "Coding",
    "Dnf",
    "DnfWeights",
    "Estimator",
    "Method",
    "Optimizer",
    "RuleSet",
    "SemHash",
    "Sign",
    "Statistics",
    "__version__",
    "dnf_loss",
    "load_archive",
    "load_packed",
    "revive",
    "save_archive",
    "save_packed",
    "set_method",
    "ste_sign",
]
