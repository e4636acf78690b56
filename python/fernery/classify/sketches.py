"""What an updatable classifier remembers of its training images: a little over one bit for each value.

Each block of a row is rotated, which makes its values nearly normal, and a common centre is taken off. What
is left is kept as its signs and one level for the block, chosen so that the sketch's product with the block
is the block's own squared norm. Products with other rotated rows are then right on average. The Gram matrix
is kept too, as working it out again would take longer than all else in an update.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import shake_128
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import hadamard

from fernery._core import Archive, ModelError
from fernery._core.describe import SMALL_ZERO
from fernery.labels import specimens_of
from fernery.parallel import one_library_thread, ordered_map
from fernery.training.descriptions import Descriptions
from fernery.training.quantising import Floats

BYTES_AN_IMAGE = 50_000
_BLOCK, _TOP_LEVEL, _ROWS_A_STEP = 64, 31, 8
_HADAMARD = (hadamard(_BLOCK) / np.sqrt(_BLOCK)).astype(np.float32)
_SIGNS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.int8) * 2 - 1
_EIGHT_VALUES = np.outer(np.arange(_TOP_LEVEL + 1), _SIGNS).astype(np.int8).reshape(-1).view(np.uint64)
"""For each level and byte of signs."""


@lru_cache(maxsize=1)
def _flips(length: int) -> NDArray[np.float32]:
    """A fixed ±1 for each column. Blocks are alike, and would err alike under one rotation."""
    bits = np.unpackbits(np.frombuffer(shake_128(b"fernery").digest(length // 8), np.uint8))
    return bits.astype(np.float32) * 2 - 1


def _mix_blocks(values: NDArray[np.float32]) -> NDArray[np.float32]:
    with one_library_thread():
        return np.reshape(values.reshape(-1, _BLOCK) @ _HADAMARD, values.shape)


def rotated_back(weights: NDArray[np.float32]) -> NDArray[np.float32]:
    mixed = _mix_blocks(weights)
    mixed *= _flips(weights.shape[1])
    return mixed


def rotate_rows(rows: Descriptions, n_jobs: int | None) -> None:
    """In place. Their products with each other change only by rounding."""

    def turn(row: int) -> None:
        turned = _mix_blocks(
            np.subtract(rows.bytes[row], SMALL_ZERO, dtype=np.float32) * _flips(rows.bytes.shape[1])
        )
        rows.bytes[row] = (np.rint(turned) + SMALL_ZERO).clip(1, 127)

    with one_library_thread():
        for _ in ordered_map(turn, range(len(rows.bytes)), n_jobs, "remembering", local=True):
            pass


def check_room(images: int, classes: int, parts: Sequence[int]) -> None:
    """An image's share of the Gram matrix grows with their number, so the allowance sets a limit."""
    most = int(_room(sum(parts)) - 4 * classes) // 2
    if images > most:
        raise ValueError(f"an updatable model of these images holds at most {max(most, 0)}, not {images}")


def _room(length: int) -> float:
    """What is left of an image's allowance after its signs, levels, scales, label and group."""
    return BYTES_AN_IMAGE - length / 8 - length / _BLOCK - 500


@dataclass(frozen=True)
class Sketches:
    centre: NDArray[np.uint8]
    """Small bytes; a single one where so few images would not pay for a whole row."""
    signs: NDArray[np.uint8]
    levels: NDArray[np.uint8]
    scales: NDArray[np.float32]

    @classmethod
    def of(cls, rows: Descriptions, n_jobs: int | None, centre: NDArray[np.uint8] | None = None) -> Self:
        """Of rows that have been rotated."""
        count, length = rows.bytes.shape
        if centre is None:
            affordable = length / count < 0.9 * _room(length)
            mean = rows.bytes[:: -(-count // 512)].mean(axis=0) if affordable else np.array([SMALL_ZERO])
            centre = np.rint(mean).clip(1 + _TOP_LEVEL, 127 - _TOP_LEVEL).astype(np.uint8)
        # Zeros take their signs, and levels are rounded, by chance, so that neither leans one way.
        chances = np.random.default_rng(count).random(length + count, np.float32)
        coins = -(chances < 0.5).astype(np.int8)

        def sketch(row: int) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
            values = (rows.bytes[row] - centre).view(np.int8)
            sizes = np.abs(values).astype(np.float32).reshape(-1, _BLOCK)
            levels = np.einsum("ij,ij->i", sizes, sizes) / np.einsum("ij->i", sizes).clip(1)
            return np.packbits(values > coins[row : row + length]), (
                levels + chances[row : row + len(levels)]
            ).clip(0, _TOP_LEVEL).astype(np.uint8)

        signs, levels = zip(
            *ordered_map(sketch, range(count), n_jobs, "remembering", local=True), strict=True
        )
        return cls(centre, np.array(signs), np.array(levels), rows.scales)

    def error_variances(self, others: "Sketches", parts: Sequence[int]) -> Floats:
        """For each part, the error variance of a sketch's product with a unit row like the others'."""
        firsts = (np.cumsum(parts) - parts) // _BLOCK
        errors, energies = (
            (sketches.levels[:: -(-len(sketches.levels) // 256)].astype(np.float32) ** 2).mean(axis=0)
            for sketches in (self, others)
        )
        met = np.add.reduceat(errors * energies, firsts) / np.add.reduceat(energies, firsts).clip(1e-9)
        return np.asarray((1 - 2 / np.pi) * met * np.median(self.scales, axis=0) ** 2)

    def joined(self, more: "Sketches") -> "Sketches":
        return Sketches(
            self.centre,
            *(
                np.concatenate([getattr(self, name), getattr(more, name)])
                for name in ("signs", "levels", "scales")
            ),
        )

    def unpack(self, into: Descriptions, n_jobs: int | None) -> None:
        """Writes the rotated rows that the sketches stand for."""
        into.scales[:] = self.scales

        def fill(start: int) -> None:
            some = slice(start, start + _ROWS_A_STEP)
            levels = self.levels[some, :, None].astype(np.uint16) << 8
            values = _EIGHT_VALUES.take(levels | self.signs[some].reshape(*levels.shape[:2], -1))
            np.add(values.reshape(len(levels), -1).view(np.uint8), self.centre, out=into.bytes[some])

        for _ in ordered_map(fill, range(0, len(self.signs), _ROWS_A_STEP), n_jobs, local=True):
            pass


@dataclass(frozen=True)
class Memory:
    sketches: Sketches
    labels: NDArray[np.integer]
    groups: NDArray[np.int64]
    specimens: NDArray[np.integer]
    """By groups and turned copies. The kernel shows the other copies, but could not show those again."""
    weights: Floats
    """Of the parts, in the kernel."""
    coefficients: Floats
    """The dual solution that the model's weights were last made from."""
    kernel: Floats
    sensitivity: float
    """`Ridge.sensitivity` of that solution."""

    def archive(self) -> Archive:
        archive = Archive()
        for name, array in vars(self.sketches).items():
            archive[name] = array
        archive["labels"], archive["weights"] = self.labels.astype(np.int32), self.weights.astype(np.float64)
        if (self.groups >= 0).any():
            archive["groups"] = self.groups
        if len(np.unique(self.specimens)) < len(np.unique(specimens_of(self.groups))):
            archive["specimens"] = self.specimens.astype(np.int32)
        archive["coefficients"] = self.coefficients.astype(np.float32)
        archive["kernel"] = self.kernel[np.tri(len(self.labels), dtype=bool)].astype(np.float32)
        archive["sensitivity"] = np.float64(self.sensitivity)
        return archive

    @classmethod
    def read(cls, archive: Archive, parts: list[int], classes: int) -> Self:
        count, length = archive["labels"].size, sum(parts)

        def array(
            name: str, dtype: type, shapes: list[tuple[int, ...]], low: float, high: float
        ) -> NDArray[Any]:
            values = archive[name]
            if (
                values.dtype != dtype
                or values.shape not in shapes
                or not low <= values.min() <= values.max() <= high
            ):
                raise ModelError(f"the model is damaged: its memory's {name} is wrong")
            return values

        sketches = Sketches(
            array("centre", np.uint8, [(1,), (length,)], 1 + _TOP_LEVEL, 127 - _TOP_LEVEL),
            array("signs", np.uint8, [(count, length // 8)], 0, 255),
            array("levels", np.uint8, [(count, length // _BLOCK)], 0, _TOP_LEVEL),
            array("scales", np.float32, [(count, len(parts))], 0, 1e3),
        )
        triangle = array("kernel", np.float32, [(count * (count + 1) // 2,)], -1e15, 1e15)
        kernel, lower = np.empty((count, count), np.float32), np.tri(count, dtype=bool)
        kernel[lower] = kernel.T[lower] = triangle
        groups = (
            array("groups", np.int64, [(count,)], -1, 2**56) if "groups" in archive else np.full(count, -1)
        )
        return cls(
            sketches,
            array("labels", np.int32, [(count,)], 0, classes - 1),
            groups,
            array("specimens", np.int32, [(count,)], 0, count - 1)
            if "specimens" in archive
            else specimens_of(groups),
            array("weights", np.float64, [(len(parts),)], 0, 1e15),
            array("coefficients", np.float32, [(count, classes)], -1e15, 1e15),
            kernel,
            float(array("sensitivity", np.float64, [()], 0, 1e30)),
        )
