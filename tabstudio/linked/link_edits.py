"""An analyst's changes to keys, links and lookups, and the file that carries them."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from tabstudio.errors import InputError
from tabstudio.storage import documents, formats
from tabstudio.table.database import Link, Links


@dataclass(frozen=True)
class _Stated:
    """Without defaults, so that a misspelt field is not taken for an empty one."""

    keys: dict[str, tuple[str, ...]]
    links: tuple[Link, ...]
    lookups: tuple[str, ...]


def load_links(path: Path) -> Links:
    """From a links file, or from what `links --json` printed."""
    if not path.is_file():
        raise InputError(f"There is no links file at {path}. `tabstudio links SOURCE --out {path}` writes one.")
    with documents.undamaged(formats.LINKS.name, path):
        content = json.loads(path.read_bytes())
        is_marked = "tabstudio" in content
        stated = documents.load(path, formats.LINKS, _Stated) if is_marked else documents.parse(content, _Stated)
    return Links({name: key for name, key in stated.keys.items() if key}, stated.links, stated.lookups)


def with_link(links: Links, old: Link | None, new: Link | None) -> Links:
    """With `new` in the place of `old`. Either may be None, to add or to remove one."""
    swapped = [new if link == old else link for link in links.links] + ([] if old else [new])
    return _settled(replace(links, links=tuple(link for link in swapped if link)))


def with_lookup(links: Links, name: str, is_lookup: bool) -> Links:
    """With a table kept as it is, or else made new, along with the lookups that point to it."""
    others = tuple(other for other in links.lookups if other != name)
    return replace(links, lookups=(*others, name)) if is_lookup else _settled(replace(links, lookups=others))


def with_key(links: Links, name: str, key: tuple[str, ...]) -> Links:
    """With another primary key for a table, or with none."""
    return replace(links, keys={table: columns for table, columns in (links.keys | {name: key}).items() if columns})


def _settled(links: Links) -> Links:
    """A table that points to new rows has to be made new too."""
    below = {link.child for link in links.links if link.parent not in links.lookups}
    lookups = tuple(name for name in links.lookups if name not in below)
    return links if lookups == links.lookups else _settled(replace(links, lookups=lookups))
