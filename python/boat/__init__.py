"""Train PyTorch models that mix binary and continuous parameters. See docs/python.md."""

from boat._build import __version__  # It refuses another PyTorch, so it comes first.

# isort: split
from boat import _foreign_optimizers, zoo  # noqa: F401  The first installs a check.
from boat._binarize import binarize
from boat._cnf import CnfForm, CnfLoss
from boat._dnf import Dnf, DnfWeights, SemHash, revive
from boat._dnf_loss import dnf_loss
from boat._files import load_archive, load_packed, save_archive, save_packed
from boat._flip_rule import FlipRule, FlipStep
from boat._layers import (
    BinaryConv1d,
    BinaryConv2d,
    BinaryConv3d,
    BinaryLinear,
    Estimator,
    Sign,
    ste_sign,
)
from boat._native import (
    Cnf,
    CnfLiteral,
    Counterexample,
    RuleSet,
    Undecided,
    diagnose_concepts,
    diagnose_rules,
)
from boat._onnx import export_onnx, onnx_library
from boat._optimizers import Bop, Optimizer
from boat._pack import pack
from boat._parameter import BinaryParameter, Coding, Method, set_method
from boat._schedules import (
    cosine_schedule,
    exponential_schedule,
    linear_schedule,
    staircase_schedule,
)
from boat._statistics import Statistics, diagnose_flips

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
    "Counterexample",
    "Dnf",
    "DnfWeights",
    "Estimator",
    "FlipRule",
    "FlipStep",
    "Method",
    "Optimizer",
    "RuleSet",
    "SemHash",
    "Sign",
    "Statistics",
    "Undecided",
    "__version__",
    "binarize",
    "cosine_schedule",
    "diagnose_concepts",
    "diagnose_flips",
    "diagnose_rules",
    "dnf_loss",
    "exponential_schedule",
    "export_onnx",
    "linear_schedule",
    "load_archive",
    "load_packed",
    "onnx_library",
    "pack",
    "revive",
    "save_archive",
    "save_packed",
    "set_method",
    "staircase_schedule",
    "ste_sign",
]
