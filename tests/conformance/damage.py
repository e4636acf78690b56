"""Models with one array spoilt, behind a right checksum."""

import numpy as np

from fernery._core import Archive


def extremes(dtype):
    if dtype.kind == "f":
        return [np.nan, np.inf, -1, 0, 1e-30, 1e9, -1e30]
    limits = np.iinfo(dtype)
    return sorted(
        {limits.min, limits.max, limits.max // 2, 0, 1, min(limits.max, 30000), max(limits.min, -1)}
    )


def damage(values, generator):
    """(what was done, the array after it or None to drop it)."""
    values, way = values.copy(), generator.integers(10) if values.size else generator.integers(2)
    if way == 0:
        return ("dropped", None) if generator.integers(2) else ("retyped", np.zeros(values.shape, np.int16))
    if way <= 2:
        shape = np.array(values.shape or (1,))
        axis = generator.integers(len(shape))
        shape[axis] = generator.choice([0, 1, max(0, shape[axis] - 1), shape[axis] + 1])
        return f"resized to {shape}", np.resize(values, shape)
    at = generator.choice([0, values.size - 1, generator.integers(values.size)])
    if way == 3:
        step = generator.choice([-1, 1])
        values.flat[at] = (values.ravel()[at : at + 1] + np.array(step).astype(values.dtype))[0]
        return f"element {at} moved by {step}", values
    choices = extremes(values.dtype)
    value = choices[generator.integers(len(choices))]
    values.flat[slice(None) if way == 4 else at] = value
    return f"{'all' if way == 4 else f'element {at}'} set to {value}", values


def damaged_copies(whole, count, seed=0):
    """(what was done, the archive), taking the arrays in turn."""
    generator = np.random.default_rng(seed)
    names = generator.permutation(whole.names()).tolist()
    for trial in range(count):
        victim = names[trial % len(names)]
        done, values = damage(whole[victim], generator)
        archive = Archive()
        for name in names:
            if name != victim or values is not None:
                archive[name] = values if name == victim else whole[name]
        yield f"{victim} {whole[victim].shape}: {done}", archive
