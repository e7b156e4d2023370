import re
import subprocess
import sys

import pytest
from models import EXAMPLES


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


def test_another_pytorch_is_a_clear_error():
    errors = python("-c", "import torch; torch.__version__ = '2.9.1'; import boat").stderr
    assert re.search(r"ImportError: .* built against PyTorch .*, but 2\.9\.1 is installed", errors)


def test_importing_leaves_the_compiler_out():
    assert (
        python("-c", "import sys, boat; print('torch._dynamo' in sys.modules)").stdout == "False\n"
    )


def test_the_custom_model_learns_and_keeps_the_features_that_matter():
    output = python(EXAMPLES / "custom_model.py").stdout
    assert float(output.split()[1]) > 0.95
    assert output.endswith("[0, 1]\n")


def test_second_order_bop_learns():
    assert float(python(EXAMPLES / "second_order_bop.py").stdout.split()[1]) > 0.85


@pytest.mark.parametrize("name", ["python.md", "inference.md", "pretrained.md", "budgets.md"])
def test_the_manuals_code_runs(name):
    page = (EXAMPLES.parents[1] / "docs" / name).read_text()
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert blocks
    outcome = python("-c", "\n".join(blocks))
    assert outcome.returncode == 0, outcome.stderr
