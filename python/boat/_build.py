"""What the extension was built as. Under another PyTorch it would fail to link, or crash."""

import json
from importlib.resources import files

import torch

_built = json.loads((files(__package__) / "build.json").read_text())
__version__: str = _built["boat"]

if _built["torch"] != str(torch.__version__):
    raise ImportError(
        f"This boat was built against PyTorch {_built['torch']}, but {torch.__version__} is "
        "installed. Build it again, from its checkout or git URL: pip install "
        "--no-build-isolation --no-cache-dir --no-deps --force-reinstall SOURCE"
    )
