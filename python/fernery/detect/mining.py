"""Hard-negative mining: rounds that each gather background, and learn again from all of it so far."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fernery.detect.draft import Draft
from fernery.detect.examples import Mined, WindowSource
from fernery.detect.positives import Positives
from fernery.detect.settings import Settings


class Round(NamedTuple):
    name: str
    seed: int
    rounds_left: int
    mined: list[list[Mined]]
    """Each shape's background, from each round up to this one."""
    positives: Sequence[Positives]
    """Each shape's. Only the last round has those of the held-out images."""


class Learned(NamedTuple):
    draft: Draft
    trial: Draft
    """The round before's, which has seen no object or mistake of the held-out images."""
    mined: list[list[Mined]]
    """Each shape's background from each round."""


def mine_and_learn(
    data: WindowSource,
    draft: Draft,
    positives: Sequence[Positives],
    quotas: Sequence[int],
    rounds: int,
    settings: Settings,
    seed: int,
    learn: Callable[[Draft, Round], Draft],
) -> Learned:
    """`quotas` are each shape's windows a round.

    The first round's background is random, and each later one adds what the last draft let through.
    """
    mined: list[list[Mined]] = [[] for _ in quotas]
    held, trial = data.held_out[data.truth.owners()], draft
    kept = [own.without(held) for own in positives]
    for turn in range(rounds):
        name, left = f"round {turn + 1} of {rounds}", rounds - 1 - turn
        found = data.mine(
            draft, quotas, settings, seed + turn, f"{name}: mining", trial=turn > 0 and left > 0
        )
        mined = [[*own, new] for own, new in zip(mined, found, strict=True)]
        trial, draft = draft, learn(draft, Round(name, seed + turn, left, mined, kept if left else positives))
    return Learned(draft, trial, mined)
