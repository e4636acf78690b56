"""The Classifier's presets, and the checks that turn its arguments into one method's settings."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from typing import Any

from fernery._core import learn
from fernery._core.paper_classifier import CUES
from fernery.arguments import choice, flag, whole

PRESETS: dict[str, dict[str, Any]] = {
    "default": {"learner": "ferns", "roi": False},
    "best": {"learner": "ferns", "roi": False},
    "paper": {},
}
_NAMES = {"learner": ("ferns", "forest", "svm"), "tests": ("entropy", "random", "learned")}
_FLAGS = "roi", "augment", "updatable", "any_angle", "size_cue"
_MOST = {"roi_neighbours": 31, "n_estimators": 65536, "max_depth": 1000, "fern_bits": 24}


@dataclass(frozen=True)
class Learner:
    """The ferns or forest that are grown on class scores."""

    learner: str = "ferns"
    n_estimators: int = learn.FernSettings().ferns
    fern_bits: int = learn.FernSettings().bits
    max_depth: int = 20
    tests: str = "entropy"

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Learner":
        return cls(**{field.name: given[field.name] for field in fields(cls) if field.name in given})


@dataclass(frozen=True)
class DefaultSettings:
    preset: str
    learner: Learner
    roi: bool = False
    augment: bool = True
    updatable: bool = False
    any_angle: bool | None = None
    """None leaves it to held-out images."""
    size_cue: bool = False


@dataclass(frozen=True)
class PaperSettings:
    """The defaults are the published settings."""

    learner: str = "ferns"
    roi: bool = True
    roi_neighbours: int = 3
    """The paper's s, from 1 to 4 there: how many other images' regions a region should resemble."""
    cues: tuple[str, ...] = CUES
    tests: str = "entropy"
    augment: bool | None = None
    """None means yes, except for the SVM, whose kernel the copies would make 121 times as large."""
    n_estimators: int = 100
    max_depth: int = 20
    fern_bits: int | None = None
    """None means the published 20, or the default method's number for learned tests."""

    @property
    def augments(self) -> bool:
        return self.learner != "svm" if self.augment is None else self.augment


def method_settings(preset: str, arguments: Mapping[str, Any]) -> DefaultSettings | PaperSettings:
    """From the arguments that are not None."""
    given = {name: _checked(name, value) for name, value in arguments.items()}
    is_paper = preset == "paper" or given["learner"] == "svm"
    if given.get("updatable") and (preset != "default" or is_paper or given["roi"]):
        raise ValueError("updatable=True works with the default preset's ferns or forest, on whole images")
    if not is_paper:
        for name in ("cues", "roi_neighbours"):
            if name in given:
                raise ValueError(
                    f'{name} belongs to the published method: use it with preset="paper" or learner="svm"'
                )
        return DefaultSettings(preset, Learner.of(given), **{n: given[n] for n in _FLAGS if n in given})
    for name in ("updatable", "any_angle", "size_cue"):
        if given.pop(name, False):
            raise ValueError(f'{name}=True does not go with the published method (preset="paper", or an SVM)')
    if given.get("learner") == "svm" and given.get("tests") == "learned":
        raise ValueError('tests="learned" is for ferns or a forest; an SVM has no tests')
    return PaperSettings(**given)


def _checked(name: str, value: Any) -> Any:
    if name in _FLAGS:
        return flag(name, value)
    if name in _MOST:
        return whole(name, value, 1, _MOST[name])
    if name in _NAMES:
        return choice(name, value, {known: known for known in _NAMES[name]})
    cues = (value,) if isinstance(value, str) else value
    if not isinstance(cues, Collection) or len(cues) == 0:
        raise ValueError(f"cues must list one or more of {', '.join(CUES)}, not {value!r}")
    return tuple(choice("cue", cue, {known: known for known in CUES}) for cue in cues)
