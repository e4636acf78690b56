"""Writes small sets of files."""

import json
from pathlib import Path

from PIL import Image


def put(pictures="", files=None):
    """Pictures of 80 × 50 by their names, and {name: a text or a JSON value}, in the working folder."""
    for name, content in (dict.fromkeys(pictures.split()) | (files or {})).items():
        (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            Image.new("L", (80, 50)).save(path)
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content))


def names(paths):
    return " ".join(Path(path).resolve().relative_to(Path.cwd()).as_posix() for path in paths)
