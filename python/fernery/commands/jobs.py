"""What `train` and `evaluate` do alike for every task: read a split, claim the outputs, print and report."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from fernery.commands.claims import Claims
from fernery.commands.results import print_facts
from fernery.config import configure
from fernery.estimator import Estimator
from fernery.io.folders import find_files
from fernery.io.outputs import Output

if TYPE_CHECKING:
    from fernery.reports import Section

E = TypeVar("E", bound=Estimator)
Data = TypeVar("Data")

_ANNOTATIONS = (".csv", ".json", ".tsv", ".txt", ".xml", ".yaml", ".yml")


def _annotation_files(data: Path) -> Iterator[Path]:
    if data.is_dir():
        yield from (file for file in find_files(data) if file.suffix.lower() in _ANNOTATIONS)


@dataclass(kw_only=True)
class _Job:
    overwrite: bool
    _split: dict[str, object] = field(default_factory=dict, init=False)
    _report: Output | None = field(default=None, init=False)

    def _claims(self, found: Any, data: Path, other: Path | None, report: Path | None) -> Claims:
        self._split = {} if found.split is None else {"split": found.split}
        inputs = chain([data, other], found.images, getattr(found, "masks", ()), _annotation_files(data))
        claims = Claims(inputs, self.overwrite)
        self._report = None if report is None else claims.file(report, "report")
        return claims

    def _write_report(self, title: str, sections: Callable[[], Iterable["Section"]], about: str) -> None:
        if self._report is not None:
            from fernery.reports import write_report

            write_report(
                self._report,
                title,
                sections(),
                about + "".join(f", split {name}" for name in self._split.values()),
            )


@dataclass(kw_only=True)
class Training(_Job):
    """One `fernery train TASK`: `configure`, `read`, fit, and `finish`."""

    kind: str
    out: Path
    config: Path | None
    settings: Mapping[str, Any]
    _data: Path | None = field(default=None, init=False)

    def configure(self, estimator: type[E], **options: Any) -> E:
        """The estimator with the config's settings, overridden by the options that are not None."""
        return configure(estimator, self.config, **self.settings, **options)

    def read(
        self, reader: Callable[..., Data], data: Path, report: Path | None = None, **options: Any
    ) -> Data:
        """The training split, from one of the readers in `datasets`. The outputs are claimed."""
        found, self._data = reader(data, **options), data
        self._claims(found, data, self.config, report).model(self.out, self.kind)
        return found

    def finish(
        self,
        model: Estimator,
        facts: Mapping[str, object],
        sections: Callable[[], Iterable["Section"]] = list,
    ) -> None:
        """Saves the model and prints the facts. `sections` is called only if there is a report to write."""
        self.out.parent.mkdir(parents=True, exist_ok=True)
        model.save(self.out)
        print_facts({**self._split, **facts, "model": self.out})
        self._write_report("Training report", sections, f"{model!r} on {self._data}")


@dataclass(kw_only=True)
class Evaluation(_Job):
    """One `fernery evaluate`: `read`, score, and `finish`."""

    model: Estimator
    model_file: Path
    data: Path
    split: str | None
    report: Path | None

    def read(self, reader: Callable[..., Data], **options: Any) -> Data:
        """The split that the user named, or else the validation or test split. The report is claimed."""
        found = reader(self.data, split=self.split or "val", exact=self.split is not None, **options)
        self._claims(found, self.data, self.model_file, self.report)
        return found

    def finish(
        self, facts: Mapping[str, object], title: str, sections: Callable[[], Iterable["Section"]]
    ) -> None:
        """Prints the facts. `sections` is called only if there is a report to write."""
        print_facts({**self._split, **facts})
        self._write_report(title, sections, f"{self.model!r} on {self.data}")
