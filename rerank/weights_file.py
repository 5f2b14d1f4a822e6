"""The weights file: readable JSON with the settings, and where each model is."""

import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct, structs

from arpa_io.errors import InputError
from arpa_io.model import Model
from arpa_io.storage.identity import ModelFile
from arpa_io.support.files import FilePath, as_text, read_text, write_atomically
from rerank.matching.models import ModelLike, as_sources
from rerank.scorers.ngram import NgramScorer
from rerank.scorers.settings import Settings

# A field that a file leaves out has its default in `Settings`, so no default may ever change.
# Each version only adds fields, whose defaults do what the one before did.
FORMAT_VERSION = 3


class _ModelEntry(Struct, omit_defaults=True, forbid_unknown_fields=True):
    path: str
    fingerprint: str | None = None
    encoding: str = "utf-8"
    tokenizer: str | None = None


class _Head(Struct):
    version: int


class ModelToOpen(NamedTuple):
    """A model that a weights file calls for."""

    source: ModelLike
    encoding: str
    tokenizer: str | None


def save_weights(path: FilePath, settings: Settings, models: Sequence[NgramScorer]) -> None:
    """Write a weights file, with paths that are relative to it."""
    folder = Path(path).resolve().parent
    entries = []
    for model in models:
        file = _file_of(model, path)
        name, tokenizer = str(_relative(file.path, folder)), _relative(model.tokenizer, folder)
        entries.append(_ModelEntry(name, file.fingerprint, file.encoding, tokenizer))
    settings = structs.replace(settings, neural_lm=_relative(settings.neural_lm, folder))
    content: dict[str, object] = {"version": FORMAT_VERSION, "models": entries}
    for field in structs.fields(settings):
        if (value := getattr(settings, field.name)) != field.default:
            content[field.name] = value
    with write_atomically(path) as out:
        out.write(msgspec.json.format(msgspec.json.encode(content)) + b"\n")


def load_weights(
    path: FilePath, lm: ModelLike | Sequence[ModelLike] | None
) -> tuple[Settings, list[ModelToOpen]]:
    """Read a weights file, and check that its models are unchanged, unless `lm` replaces them."""
    settings, entries = _read(path)
    folder = Path(path).resolve().parent
    sources: list[ModelLike]
    if lm is None:
        sources = [_unchanged(_within(folder, entry.path), entry, path) for entry in entries]
    else:
        sources = as_sources(lm)
    if len(sources) != len(entries):
        problem = f"the weights are for {len(entries)} models, and {len(sources)} were given"
        raise InputError(problem, "Give them all, in the order of the file", path)
    models = [
        ModelToOpen(source, entry.encoding, _located(entry.tokenizer, folder))
        for source, entry in zip(sources, entries, strict=True)
    ]
    return structs.replace(settings, neural_lm=_located(settings.neural_lm, folder)), models


def files_named_by(path: FilePath) -> list[FilePath | None]:
    """Return the models and tokenizers of a weights file, without opening them."""
    folder, entries = Path(path).resolve().parent, _read(path)[1]
    models = [_within(folder, entry.path) for entry in entries]
    return [*models, *(_located(entry.tokenizer, folder) for entry in entries)]


def _read(path: FilePath) -> tuple[Settings, list[_ModelEntry]]:
    try:
        text = "".join(block for _, block in read_text(path))
    except InputError as error:
        raise InputError(error.problem, "Save it as UTF-8", path, error.line) from None
    try:
        version = msgspec.json.decode(text, type=_Head).version
        if not 1 <= version <= FORMAT_VERSION:
            problem = f"the weights have format version {version}, which this release cannot read"
            raise InputError(problem, "Upgrade asr-rerank", path)
        content = msgspec.json.decode(text)
        del content["version"]
        entries = msgspec.convert(content.pop("models", []), list[_ModelEntry])
        return msgspec.convert(content, Settings), entries
    except (msgspec.MsgspecError, RecursionError) as error:
        problem = f"this is not a weights file ({error})"
        raise InputError(problem, "Mend it, or write one with rerank tune", path) from None


def _file_of(model: NgramScorer, weights_path: FilePath) -> ModelFile:
    """Return the model's own file if it still holds the model, or else write one."""
    if model.file and model.file == ModelFile.of(model.file.path, model.file.encoding):
        return model.file
    if weights_path == "-":
        problem = f"the model {model.name} is in no file"
        if model.file:
            problem = f"the file of the model {model.name} has changed since it was loaded"
        raise InputError(problem, "Save the model, and give its path", model.path)
    stem = f"{os.fspath(weights_path).removesuffix('.json')}.{model.name}"
    saved = ModelFile.of(_save_keeping_others(model.matcher.model, stem))
    assert saved
    return saved


def _save_keeping_others(model: Model, stem: str) -> Path:
    """Write STEM.ngram, or STEM.2.ngram and so on, since other weights may name an older file."""
    import filecmp
    import tempfile

    with tempfile.TemporaryDirectory(dir=Path(stem).parent) as folder:
        model.save(draft := Path(folder, "model.ngram"))
        names = (Path(f"{stem}.{n}.ngram" if n > 1 else f"{stem}.ngram") for n in count(1))
        file = next(f for f in names if not f.exists() or filecmp.cmp(f, draft, shallow=False))
        return file if file.exists() else draft.rename(file)


def _unchanged(file: Path, entry: _ModelEntry, weights_path: FilePath) -> Path:
    if not (found := ModelFile.of(file)):
        problem = f"the model {entry.path} is not there, relative to this file"
        raise InputError(
            problem, "Move the two together, or give the model with --lm", weights_path
        )
    if entry.fingerprint not in (None, found.fingerprint):
        problem = f"the model {entry.path} has changed since these weights were tuned"
        raise InputError(
            problem, "Tune again, or give the model with --lm to use it anyway", weights_path
        )
    return file


def _relative(name: FilePath | None, folder: Path) -> str | None:
    """Write a path as seen from `folder`, starting with a dot. Other names stay as they are."""
    if name is None or not Path(name).exists():
        return None if name is None else os.fspath(name)
    target = Path(name).absolute().parent.resolve() / Path(name).name
    if target.anchor != folder.anchor:  # On Windows, another drive.
        return target.as_posix()
    relative = as_text(Path(os.path.relpath(target, folder)).as_posix())
    return relative if relative.startswith("../") else f"./{relative}"


def _within(folder: Path, name: str) -> Path:
    return folder / os.fsdecode(name.encode())


def _located(name: str | None, folder: Path) -> str | None:
    return str(_within(folder, name)) if name and name.startswith(".") else name
