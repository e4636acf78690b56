"""The inspector's settings, checked."""

from dataclasses import dataclass
from typing import Any

from fernery._core import inspect as _native
from fernery.arguments import choice, flag, number, whole

LEAST_IMAGES = 10
MOTIONS = ("none", "shift", "turn")
PRESETS = {"default": {"max_images": 128}, "best": {"max_images": 512}}


def check_rate(name: str, rate: Any) -> float:
    return number(name, rate, 1e-6, 0.5)


@dataclass(frozen=True)
class Settings:
    size: int | None
    """None for the images' own."""
    motions: tuple[str, ...]
    """Those to choose from, simplest first."""
    screen: bool
    max_images: int

    @classmethod
    def checked(cls, size: Any, align: Any, screen: Any, max_images: Any) -> "Settings":
        if isinstance(size, str) and size != "full":
            raise ValueError(f'size must be a whole number or "full", not {size!r}')
        return cls(
            None if size == "full" else whole("size", size, _native.LEAST_SIDE, _native.MOST_SIDE),
            choice("align", align, {"auto": MOTIONS} | {motion: (motion,) for motion in MOTIONS}),
            flag("screen", screen),
            whole("max_images", max_images, LEAST_IMAGES, 1024),
        )
