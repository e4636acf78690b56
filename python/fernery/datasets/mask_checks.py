"""Refuses masks that would be learned as something that they do not mean."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from fernery.datasets.masks import Keys, Survey

_SURE = 24  # objects in one mask, more than any set has classes of one piece each and of one size
_LIKELY = 5
_STRAY_SHARE = 0.02  # of the void's area


def refuse_numbered_objects(surveys: Sequence[Survey]) -> None:
    """An object is one piece; and objects are numbered afresh in each mask, or never share a number."""
    crowded = [survey for survey in surveys if survey.whole is not None]
    if not crowded or np.concatenate([survey.whole for survey in crowded]).mean() < 0.8:
        return
    fullest = max(crowded, key=lambda survey: len(survey.values))
    objects = [survey.values[survey.is_object] for survey in surveys if survey.is_object.any()]
    count = int(fullest.is_object.sum())
    small, large = np.percentile(fullest.counts[fullest.is_object], [25, 75])
    are_alike, vary = large <= 4 * small, len(set(map(len, objects))) > 2
    from_one = not fullest.is_rgb and np.mean([len(own) >= 0.8 * own.max() for own in objects]) >= 0.9
    unshared = len(objects) > 1 and len(np.unique(np.concatenate(objects))) >= 0.9 * sum(map(len, objects))
    # Numbers that were turned into colours or levels by one table still come in its order.
    in_order = vary and all(set(few) <= set(more) for few, more in pairwise(sorted(objects, key=len)))
    are_counted = (from_one or in_order) and are_alike
    is_numbered = (from_one and vary) or (count >= _LIKELY and (unshared or are_counted))
    if is_numbered or (count >= _SURE and (vary or len(objects) == 1)):
        raise ValueError(
            f"{fullest.name}: each of its {count} values is one object, so the masks seem to number objects "
            'rather than classes; give the objects one value, or if they are classes, set void to "none"'
        )


def refuse_doubtful_void(surveys: Sequence[Survey], keys: Sequence[Keys], classes: Keys, void: int) -> None:
    """255 is no void if it is the only foreground to speak of. `keys` are each survey's values."""
    areas, runs = np.zeros((2, len(surveys), len(classes) + 1))
    for row, (survey, own) in enumerate(zip(surveys, keys, strict=True)):
        known = np.isin(own, classes) | (own == void)
        columns = np.searchsorted(classes, own[known])  # the void is the largest, so it comes last
        areas[row, columns], runs[row, columns] = survey.counts[known], survey.runs[known]
    ground = areas[:, :-1].sum(axis=0).argmax()
    others = np.delete(np.arange(len(classes)), ground)
    rest, voided = areas[:, others].sum(axis=1), areas[:, -1]
    are_specks = rest.sum() < 2 * runs[:, others].sum() or rest.max() < 16
    is_stray = are_specks and rest.sum() < _STRAY_SHARE * min(voided.sum(), areas[:, ground].sum())
    if is_stray:
        cause = f"the masks' other foreground is only {rest.sum():.0f} stray pixel(s)"
    elif not (rest * voided).any():
        cause = (
            f"no mask has it beside another foreground, such as that of {surveys[int(rest.argmax())].name}"
        )
    else:
        return
    raise ValueError(
        f"{surveys[int(voided.argmax())].name}: 255 may be void, or the foreground, since {cause}; "
        'give the foreground one value, or set void to 255 or "none"'
    )
