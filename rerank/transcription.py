"""From audio files to text: decode each into N-best lists, rerank those and join them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Protocol

from msgspec import structs

from arpa_io.errors import InputError, reject_bare_string
from arpa_io.support.files import FilePath, as_text
from rerank.decoders import PocketSphinx
from rerank.decoders.audio import Samples, check_audio, is_silent, read_segments
from rerank.decoders.ctc_model import CTCModel
from rerank.formats.segments import segment_id
from rerank.lists.nbest import NBest
from rerank.ranking.results import Ranking
from rerank.ranking.words.times import in_recording_time
from rerank.ranking.words.word import Word
from rerank.ranking.writers import join_segments
from rerank.reranker import Reranker


class Decoder(Protocol):
    """Turns up to `longest_seconds` of 16 kHz mono samples into a list, its own answer first.

    It may instead give a lattice or CTC output, which the reranker then searches.
    """

    longest_seconds: float

    def decode(self, samples: Samples) -> NBest: ...


class Transcript(NamedTuple):
    """A file's whole text, and the ranked list of each of its segments."""

    id: str
    text: str
    segments: list[Ranking]

    @property
    def words(self) -> list[Word]:
        """Each word with its confidence, and its times from the start of the file."""
        return [word for segment in self.segments for word in segment.best.words]


def transcribe(
    audio: FilePath, *, reranker: Reranker | None = None, decoder: Decoder | None = None
) -> Transcript:
    """Transcribe one file of any length, by default with PocketSphinx.

    With no reranker, the text is the decoder's own. A CTC model uses any `language_model` it has.
    """
    [transcript] = transcribe_all([audio], reranker=reranker, decoder=decoder)
    return transcript


def transcribe_all(
    paths: Sequence[FilePath], *, reranker: Reranker | None = None, decoder: Decoder | None = None
) -> Iterator[Transcript]:
    """Yield each file's transcript, having first checked that every file opens."""
    reject_bare_string(paths, "paths")
    if not isinstance(reranker, Reranker | None):
        raise TypeError("give a reranker, such as rerank.Reranker(model)")
    if isinstance(decoder, str):
        raise TypeError("give a decoder, such as rerank.decoders.Whisper(name)")
    ids = _ids(paths)
    for path in paths:
        check_audio(path)
    decoder = decoder or PocketSphinx()
    reranker = reranker or _default_reranker(decoder)
    batches = (_decode(path, id, decoder) for path, id in zip(paths, ids, strict=True))
    batches = (list(map(in_recording_time, reranker.pipeline.search(b))) for b in batches)
    for rankings in reranker.rank_batches(batches, threads=1):
        for _, group in groupby(rankings, lambda ranking: ranking.nbest.recording):
            segments = list(group)
            [(id, text)] = join_segments(segments)
            yield Transcript(id, text, segments)


def _default_reranker(decoder: Decoder) -> Reranker:
    if isinstance(decoder, CTCModel) and (model := decoder.language_model()):
        return Reranker(model)
    return Reranker(weights={"acoustic": 0.0})  # Ties keep the decoder's order.


def _decode(path: FilePath, id: str, decoder: Decoder) -> list[NBest]:
    """Return a list for each segment that is not silent, or one empty list."""
    audio = None if path == "-" else as_text(path)
    lists: list[NBest] = []
    for samples, start, end in read_segments(path, longest_seconds=decoder.longest_seconds):
        if not is_silent(samples):
            decoded, part = decoder.decode(samples), segment_id(id, len(lists) + 1)
            extra = (decoded.extra or {}) | {"start": round(start, 3), "end": round(end, 3)}
            lists.append(structs.replace(decoded, id=part, recording=id, audio=audio, extra=extra))
    return lists or [NBest(id, [], recording=id, audio=audio)]


def _ids(paths: Sequence[FilePath]) -> list[str]:
    """Name each file by its stem, or by its path where stems clash. An id holds no space."""
    stems = ["stdin" if path == "-" else _as_id(Path(path).stem) for path in paths]
    uses = Counter(stems)
    ids = [
        stem if stem and uses[stem] == 1 else _as_id(path)
        for stem, path in zip(stems, paths, strict=True)
    ]
    for id, times in Counter(ids).items():
        if times > 1:
            raise InputError(f"{times} files would have the id {id}", "Give each file once")
    return ids


def _as_id(path: FilePath) -> str:
    return "_".join(as_text(path).split())
