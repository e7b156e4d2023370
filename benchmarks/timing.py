"""How the benchmarks in Python time their work."""

import statistics
import time
from collections.abc import Callable, Mapping

import torch

Timer = Callable[[], float]  # Measures once, in milliseconds.


def timer(work: Callable[[], object], seconds: float = 0.05) -> Timer:
    """Takes the median call. The first only warms up, unless it takes over a second."""

    def measure() -> float:
        times: list[float] = []
        total = 0.0
        while not times or (total - times[0] < seconds and total < 1):
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
            total += times[-1]
        return 1000 * statistics.median(times[1:] or times)

    return measure


def race(timers: Mapping[str, Timer], rounds: int = 7) -> dict[str, float]:
    """Returns each one's median over rounds that take turns, so that all meet the same noise."""

    def alone(measure: Timer) -> float:
        if torch.get_num_threads() > 1:
            time.sleep(0.3)  # The last engine's idle threads go on spinning for a while.
        return measure()

    results = [{name: alone(measure) for name, measure in timers.items()} for _ in range(rounds)]
    return {name: statistics.median(it[name] for it in results) for name in timers}
