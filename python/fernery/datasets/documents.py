"""Opening the JSON and XML files of annotations."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from fernery.errors import naming
from fernery.io.csv_tables import check_length, read_text


@contextmanager
def opened_json(file: Path, what: str) -> Iterator[Any]:
    """The file's content. A missing key or a value of the wrong type means that it is not `what`."""
    text = read_text(file)
    with naming(file):
        try:
            content = json.loads(text)
        except (json.JSONDecodeError, RecursionError) as error:
            raise ValueError(f"it is not valid JSON: {error}") from None
        try:
            yield content
        except KeyError as error:
            raise ValueError(f"it is not {what}: {error} is missing") from None
        except (TypeError, AttributeError, OverflowError, IndexError) as error:
            raise ValueError(f"it is not {what}: {error}") from None


def parse_xml(file: Path, limit: int) -> Element:
    """The tree, with tags in lower case and without namespaces."""

    def plain(tag: str) -> str:
        return tag.rpartition(":")[2].lower()

    def refuse(name: str, *_: object) -> None:
        raise ValueError(f"it declares the XML entity {name[:40]!r}, which could expand without limit")

    check_length(file, limit)
    tree, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler = lambda tag, attributes: tree.start(plain(tag), attributes)
    parser.EndElementHandler = lambda tag: tree.end(plain(tag))
    parser.CharacterDataHandler = tree.data
    parser.EntityDeclHandler = refuse
    try:
        parser.Parse(file.read_bytes().lstrip(), True)
    except (expat.ExpatError, LookupError) as error:
        raise ValueError(f"it is not valid XML: {error}") from None
    return tree.close()


def number(name: str, text: str | None) -> float:
    try:
        return float(text or "")
    except ValueError:
        raise ValueError(f"an object's {name} must be a number, not {text!r}") from None


def is_true(value: object) -> bool:
    return str(value).strip().lower() in ("1", "1.0", "true", "yes")
