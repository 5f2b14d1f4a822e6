"""Read files of any format as one stream of checked lists."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from arpa_io.errors import InputError
from arpa_io.support.files import FilePath
from rerank.formats import espnet
from rerank.formats.batches import OnError, checked_batches
from rerank.formats.registry import format_of, reader_for, recognise_among_others
from rerank.formats.source import Options, Reader, Source, as_paths
from rerank.formats.transcripts import Transcripts
from rerank.lists.batch import Batch
from rerank.lists.nbest import NBest

_FILE_OPTIONS = "symbols", "old_lm", "labels", "manifest"  # Each names one file.


def read(
    path: FilePath | Sequence[FilePath], *, format: str | None = None, **options: Any
) -> Iterator[NBest]:
    """Yield the N-best lists of a file, a folder, `-` (standard input), or several of them.

    The format is recognised from the content, unless `format` names it. `options` are `encoding`
    and what some formats need: a table's `columns` and `decimal`,
    Kaldi's `ac_cost`, `lm_cost`, `symbols` and `acoustic_scale`,
    NeMo's `manifest` and `beam_size`, and `srilm_lm_weight`.
    """
    return Inputs(as_paths(path), format, Options(**options)).lists()


def read_batches(
    path: FilePath | Sequence[FilePath],
    *,
    format: str | None = None,
    on_error: OnError | None = None,
    **options: Any,
) -> Iterator[Batch]:
    """Like `read`, but yield a few thousand hypotheses at a time, or all that a pipe has sent.

    With `on_error`, a bad JSON line does not end the stream: the lists before it are yielded,
    `on_error` gets its error, and reading goes on. An id may then come again on standard input.
    """
    return Inputs(as_paths(path), format, Options(**options)).batches(on_error)


@dataclass(frozen=True)
class Inputs:
    """Files of N-best lists, and how to read them."""

    paths: Sequence[FilePath]
    format: str | None = None
    options: Options = field(default_factory=Options)

    @property
    def files(self) -> list[FilePath]:
        """Every file that reading may open."""
        options = self.options
        named = [*self.paths, *as_paths(options.ac_cost), *as_paths(options.lm_cost)]
        named += filter(None, (getattr(options, name) for name in _FILE_OPTIONS))
        return named + [
            file for path in filter(_is_folder, self.paths) for file in Path(path).rglob("*")
        ]

    def lists(self) -> Iterator[NBest]:
        return chain.from_iterable(batch.lists for batch in self.batches())

    def batches(self, on_error: OnError | None = None, *, retries: bool = True) -> Iterator[Batch]:
        """See `read_batches`. Without `retries`, even a stream may not repeat an id."""
        live = on_error is not None
        return checked_batches(self._sources(live=live), on_error, retries=retries and live)

    def parts(self) -> list["Inputs"]:
        """Return each path as an input of its own, to be read from any working folder."""
        parts = []
        for path in self.paths:
            options = self._options_for(path)
            files: dict[str, Any] = {
                name: _absolute(file) for name in _FILE_OPTIONS if (file := getattr(options, name))
            }
            for name in "ac_cost", "lm_cost":
                files[name] = list(map(_absolute, as_paths(getattr(options, name))))
            parts.append(Inputs([_absolute(path)], self.format, replace(options, **files)))
        return parts

    def text_or_lists(
        self, path: FilePath, transcripts: Transcripts | None = None
    ) -> dict[str, str] | list[NBest]:
        """Read a file that holds either one picked text for each id, or N-best lists."""
        options, transcripts = self._options_for(path), transcripts or Transcripts()
        if _is_folder(path):
            format, batches = "", Inputs([path], self.format, options).batches()
        else:
            with Source(path, options) as source:
                format = recognise_among_others(source, self.format) or ""
                if not format:
                    return transcripts.picked(source)
            batches = checked_batches([(source, reader_for(format))], None)
        lists = [nbest for batch in batches for nbest in batch.lists]
        transcripts.known_ids.append({nbest.id for nbest in lists})
        if format.lower() in ("tsv", "csv") and all(map(_is_bare_text, lists)):
            return {nbest.id: nbest.hypotheses[0].text for nbest in lists}
        return lists

    def _sources(self, *, live: bool) -> Iterator[tuple[Source, Reader]]:
        named = reader_for(self.format) if self.format else None
        for path in self.paths:
            options = self._options_for(path)
            if not _is_folder(path):
                source = Source(path, options, live=live)
                yield source, named or _reader_of(source)
            elif named is espnet.read or (not named and espnet.rank_folders(Path(path))):
                yield Source(path, options), espnet.read
            else:
                files = _files_of_lists(Path(path))
                filled = next((f for f in files if _is_filled(Source(f, options))), files[0])
                reader = named or _reader_of(Source(filled, options))
                yield from ((Source(file, options), reader) for file in files)

    def _options_for(self, path: FilePath) -> Options:
        """Pair each file of Kaldi's words with its own costs, where there are as many of each."""
        ac_cost, lm_cost = as_paths(self.options.ac_cost), as_paths(self.options.lm_cost)
        if len(ac_cost) == len(lm_cost) == len(self.paths) and path in self.paths:
            index = self.paths.index(path)
            return replace(self.options, ac_cost=ac_cost[index], lm_cost=lm_cost[index])
        return self.options


def _is_bare_text(nbest: NBest) -> bool:
    only, *others = nbest.hypotheses
    return not others and only.score is None and nbest.reference is None


def _reader_of(source: Source) -> Reader:
    with source:
        return reader_for(format_of(source))


def _is_filled(source: Source) -> bool:
    return b"\0" in source.opening or bool(source.head)  # A binary file has no head.


def _absolute(path: FilePath) -> Path:
    return Path(path).absolute()


def _is_folder(path: FilePath) -> bool:
    return path != "-" and Path(path).is_dir()


def _files_of_lists(folder: Path) -> list[Path]:
    if lattices := sorted(folder.glob("lat.*.gz")):  # Kaldi's decoding folder has other files too.
        return lattices
    files = sorted(file for file in folder.iterdir() if file.is_file() and file.name[0] != ".")
    if not files:
        remedy = "Give ESPnet's decoding folder, or a folder of N-best files"
        raise InputError("the folder has no 1best_recog and no files", remedy, folder)
    return files
