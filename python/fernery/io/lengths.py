"""Units of length, as microscopes' files spell them."""

MICRONS = ("\N{MICRO SIGN}m", "\N{GREEK SMALL LETTER MU}m", "um", "micron", "microns")
_METRES = {"pm": 1e-12, "Å": 1e-10, "nm": 1e-9, "mm": 1e-3, "cm": 1e-2, "inch": 0.0254, "m": 1.0}
_METRES |= dict.fromkeys(MICRONS, 1e-6)


def in_unit(length: float, own: str | None, wanted: str | None) -> float:
    """The length in another unit, or as it is if either is unknown."""
    return length * (_METRES[own] / _METRES[wanted]) if own in _METRES and wanted in _METRES else length
