"""Hard-negative mining: rounds that each gather background, and learn again from all of it so far."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fernery.detect.draft import Draft
from fernery.detect.examples import Mined, WindowSource
from fernery.detect.settings import Settings


class Round(NamedTuple):
    name: str
    seed: int
    rounds_left: int
    mined: list[list[Mined]]
    """Each shape's background, from each round up to this one."""


def mine_and_learn(
    data: WindowSource,
    draft: Draft,
    quotas: Sequence[int],
    rounds: int,
    settings: Settings,
    seed: int,
    learn: Callable[[Draft, Round], Draft],
) -> tuple[Draft, list[list[Mined]]]:
    """(the last draft, each shape's background from each round). `quotas` are each shape's windows a round.

    The first round's background is random, and each later one adds what the last draft let through.
    """
    mined: list[list[Mined]] = [[] for _ in quotas]
    for turn in range(rounds):
        name = f"round {turn + 1} of {rounds}"
        found = data.mine(draft, quotas, settings, seed + turn, f"{name}: mining")
        mined = [[*own, new] for own, new in zip(mined, found, strict=True)]
        draft = learn(draft, Round(name, seed + turn, rounds - 1 - turn, mined))
    return draft, mined
