"""Apache Otava's error rates on the histories of `src/changes/simulation.rs`, for `docs/methods/changes.md`.

pip install apache-otava==0.8.0 && python tools/otava_rates.py
"""

import math
import random
from collections.abc import Callable

from otava.analysis import compute_change_points

HISTORIES = 1000
NIGHTS = 30
LOADS = 3
METRICS = 3
STEP = math.log(1.06)


def found_nights(noise: float, rise: Callable[[int], float], rng: random.Random) -> set[int]:
    """Over one metric's loads, which Otava takes one at a time, with its default settings."""
    nights = set()
    for _ in range(LOADS):
        series = [math.exp(rng.gauss(rise(night), noise)) for night in range(NIGHTS)]
        changes, _ = compute_change_points(series)
        nights |= {change.index for change in changes}
    return nights


def raises_alarm(noise: float, rng: random.Random) -> bool:
    return any(found_nights(noise, lambda _: 0.0, rng) for _ in range(METRICS))


def finds_step(noise: float, slack: int, rng: random.Random) -> bool:
    """Whether it reports the step, and nothing further than `slack` nights from it."""
    first = rng.randint(7, NIGHTS - 7)
    nights = found_nights(noise, lambda night: STEP if night >= first else 0.0, rng)
    return bool(nights) and all(abs(night - first) <= slack for night in nights)


def main() -> None:
    cases: dict[str, Callable[[random.Random], bool]] = {
        "flat, noise 0.03": lambda rng: raises_alarm(0.03, rng),
        "6% step, 1.5% noise, exact": lambda rng: finds_step(0.015, 0, rng),
        "6% step, 3% noise, within one night": lambda rng: finds_step(0.03, 1, rng),
    }
    for name, passes in cases.items():
        rng = random.Random(17)
        share = sum(passes(rng) for _ in range(HISTORIES)) / HISTORIES
        print(f"{share:6.1%} of {HISTORIES} histories: {name}")


if __name__ == "__main__":
    main()
