"""Times each feature from C++, Python and the command, beside the peer that a user would pick.

Usage: interfaces.py PROGRAMS [FEATURE]...
PROGRAMS is the folder of boat and boat_interfaces.
"""

import argparse
import logging
import os
import subprocess
import tempfile
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from features import FEATURES, Feature
from timing import Timer, race, timer

COLUMNS = ["C++", "Python", "Command", "Peer"]
timed = partial(timer, seconds=0.2)


def run(command: Sequence[str | Path]) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def timers_for(name: str, feature: Feature, size: int, programs: Path) -> dict[str, Timer]:
    torch.manual_seed(size)
    ways = feature.prepare(size)
    timers = {"Python": timed(ways.python)}
    if ways.peer:
        timers["Peer"] = timed(ways.peer)
    if ways.command:
        timers["Command"] = timed(partial(run, [programs / "boat", *ways.command]))
    if name in run([programs / "boat_interfaces"]).split():
        timers["C++"] = lambda: float(run([programs / "boat_interfaces", name, str(size)]))
    return timers


def rounded(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_rows(name: str, feature: Feature, programs: Path) -> None:
    for size in dict.fromkeys([feature.small, 10 * feature.usual]):
        usual = None
        if size > feature.small:
            usual = timers_for(name, feature, feature.usual, programs)["Python"]()
        times = race(timers_for(name, feature, size, programs), 1 if (usual or 0) > 500 else 3)
        lead = times["Peer"] / times["Python"] if "Peer" in times else None
        growth = times["Python"] / usual if usual else None
        cells = map(rounded, [*map(times.get, COLUMNS), lead, growth])
        amount = f"{size:,} {feature.unit}" if size else ""
        print(f"| `{name}` | {amount} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path)
    parser.add_argument("features", nargs="*", metavar="FEATURE", help=", ".join(FEATURES))
    options = parser.parse_args()
    if unknown := set(options.features) - set(FEATURES):
        parser.error(f"unknown feature: {', '.join(sorted(unknown))}")
    programs = options.programs.resolve()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    print(f"Milliseconds a call, on {torch.get_num_threads()} thread(s).")
    print(f"| Feature | Size | {' | '.join(COLUMNS)} | Peer / Python | Growth |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in options.features or FEATURES:
            print_rows(name, FEATURES[name], programs)


if __name__ == "__main__":
    main()
