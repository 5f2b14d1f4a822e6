"""Files that many inputs share, such as the word list of all the jobs of one decoding."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

from arpa_io.storage.identity import ModelFile
from arpa_io.support.files import FilePath

Content = TypeVar("Content")

_latest: dict[object, tuple[object, Any]] = {}


def read_once(read: Callable[[str, str], Content], path: FilePath, encoding: str) -> Content:
    """Return `read(path, encoding)`, or its latest result if the file is still the same."""
    identity = os.fspath(path), encoding, ModelFile.of(path)
    latest = _latest.get(read)
    if latest is None or latest[0] != identity:
        latest = _latest[read] = identity, read(os.fspath(path), encoding)
    content: Content = latest[1]
    return content
