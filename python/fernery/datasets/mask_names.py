"""Which mask file belongs to which image, by their names."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from fernery.datasets.splits import part_of
from fernery.io.folders import is_image
from fernery.io.paths import folded
from fernery.io.seals import sealed_kind

_MASK_WORD = r"cp_masks|masks?|labels?|strokes|gt|seg|segmentation|anno?|annotation|gtfine_labelids"
_MASK_WORD += r"|simple[ _]segmentation|groundtruth|ground[ _]truth"
_MASK_AFFIX = re.compile(rf"[ ._-]({_MASK_WORD}|l|m)$|^({_MASK_WORD})[ ._-]?(?![a-z])")
_IMAGE_AFFIX = re.compile(r"[ ._-](image|img|raw|rgb|sat|leftimg8bit|0000)$|^(image|img|raw)[ ._-]?(?![a-z])")
_MASK_ENDING = re.compile(rf"[ ._-]({_MASK_WORD})$")
_FILE_OF_OBJECTS = re.compile(r"^(?:roiset[ ._-])?(.*?)(?:[ ._-](?:rois|roiset))?\.(?:zip|roi|npy)$")


def is_cellpose_output(file: Path) -> bool:
    """Whether it is one of the pictures that Cellpose leaves beside an image, other than its mask."""
    return file.stem.endswith(("_flows", "_dP", "_cp_output", "_cp_outlines"))


def is_named_as_mask(file: Path) -> bool:
    return bool(_MASK_ENDING.search(_plain(file.name)))


def _plain(name: str) -> str:
    """Folded, and without suffixes such as .ome.tif or .jpg.png."""
    name = _FILE_OF_OBJECTS.sub(r"\1", folded(name))
    while is_image(name) or name.endswith(".ome"):
        name = name.rpartition(".")[0]
    return name


def _keys(file: Path, folder: Path, is_mask: bool) -> Iterator[tuple[object, ...]]:
    """What an image and its mask have in common, from the strictest reading of their names to the loosest."""
    place = file.parent.relative_to(folder).parts
    yield place, file.name
    yield place, file.stem if is_mask else file.name
    yield place, file.stem
    name, place = _plain(file.name), tuple(part_of(step) or folded(step) for step in place)
    yield place, name
    yield place, (name := _plain(_MASK_AFFIX.sub("", name)) if is_mask else name)
    yield place, _IMAGE_AFFIX.sub("", name)


def match(
    images: Sequence[Path], masks: Sequence[Path], folders: tuple[Path, Path], *, partial: bool
) -> dict[Path, Path]:
    """Each image's mask. `folders` hold the images and the masks. If `partial`, some may have none."""
    by_key, by_stem = defaultdict(list), defaultdict(list)
    names = {image.relative_to(folders[0]) for image in images} if partial else set()
    for mask in masks:
        own_keys, name = list(enumerate(_keys(mask, folders[1], is_mask=True))), mask.relative_to(folders[1])
        if {name, name.with_suffix("")} & names:  # it has one image's whole name, so it is no other's
            del own_keys[2:]
        else:
            by_stem[mask.with_suffix("")].append(mask)
        for own in own_keys:
            by_key[own].append(mask)
    owners: dict[Path, tuple[int, Path]] = {}
    lacking = []
    for image in images:
        keys = enumerate(_keys(image, folders[0], is_mask=False))
        if (key := next((key for key in keys if key in by_key), None)) is None:
            lacking.append(image)
            continue
        mask, *rivals = by_key[key]
        if rivals:
            raise ValueError(f"{image}: both {mask} and {rivals[0]} could be its mask")
        namesakes = [other for other in by_stem[mask.with_suffix("")] if other != mask]
        if namesakes and sealed_kind(mask):  # a prediction must not take the place of the truth
            raise ValueError(f"{image}: both {namesakes[0]} and the predicted {mask} could be its mask")
        if mask in owners and not (partial and owners[mask][0] != key[0]):
            raise ValueError(f"{mask}: it could be the mask of both {owners[mask][1]} and {image}")
        owners[mask] = min(owners.get(mask, (key[0], image)), (key[0], image))
    if lacking and not (partial and owners):
        raise ValueError(f"{lacking[0]}: it has no mask in {folders[1]}")
    return {image: mask for mask, (_, image) in owners.items()}
