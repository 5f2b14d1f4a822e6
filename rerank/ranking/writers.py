"""Write ranked lists as Kaldi text, sclite's trn, or JSON Lines."""

import re
from collections.abc import Iterable, Mapping, Sequence
from math import inf
from operator import itemgetter
from typing import Any, TypeAlias

import msgspec

from arpa_io.errors import InputError, excerpt, notify
from arpa_io.text.normalizing import has_han
from rerank.formats.jsonl import as_entry, as_record, json_number
from rerank.formats.numbers import seconds_of
from rerank.formats.recordings import Position
from rerank.formats.source import RecordError
from rerank.lists.nbest import NBest
from rerank.ranking.results import Ranked, Ranking

Positions: TypeAlias = Mapping[str, Position] | None


def format_rankings(rankings: Sequence[Ranking], to: str, words: bool = False) -> str:
    """Return a line for each list. With `words`, JSON has the winner's words too."""
    if words:
        return "".join(json_line(_as_record(r) | {"words": r.best.words}) for r in rankings)
    if to == "jsonl":
        return "".join(map(json_line, map(_as_record, rankings)))
    return format_texts([(ranking.id, ranking.text) for ranking in rankings], to)


def format_texts(texts: Sequence[tuple[str, str]], to: str) -> str:
    """Return a line for each id and text."""
    if to == "jsonl":
        return "".join(json_line({"id": id, "text": text}) for id, text in texts)
    if not texts:
        return ""
    ids, words = zip(*texts, strict=True)
    if tuple(" ".join(ids).split()) != ids:
        bad = next(id for id in ids if id.split() != [id])
        problem = f"the id {excerpt(bad)} is empty or holds white space, so it would be misread"
        raise InputError(problem, "Use --to jsonl, or ids without spaces")
    if to == "trn" and (bad := next((id for id in ids if "(" in id or ")" in id), "")):
        problem = f"the id {excerpt(bad)} holds a bracket, so it would be misread in trn"
        raise InputError(problem, "Use --to text, or ids without brackets")
    if "\n" in (joined := "".join(words)) or "\r" in joined:
        words = tuple(re.sub("[\r\n]+", " ", text) for text in words)
    pairs = zip(ids, map(str.strip, words), strict=True)
    if to == "text":
        return "".join([f"{id} {text}\n" if text else f"{id}\n" for id, text in pairs])
    return "".join([f"{text} ({id})\n" if text else f"({id})\n" for id, text in pairs])


def format_error(error: InputError, to: str) -> str:
    """Return the line that answers a bad line of a stream."""
    id = error.id if isinstance(error, RecordError) else None
    if to == "jsonl":
        return json_line({"id": id, "error": str(error), "line": error.line})
    message = f"{id}: {error}" if id else str(error)
    return f"{'#' if to == 'text' else ';;'} error: {' '.join(message.split())}\n"


def json_line(record: dict[str, Any]) -> str:
    """Return one line of JSON Lines."""
    return f"{msgspec.json.encode(record).decode()}\n"


def join_segments(
    rankings: Iterable[Ranking], positions: Positions = None
) -> list[tuple[str, str]]:
    """Return each recording's name and whole text."""
    recordings = segments_by_recording(rankings, positions)
    return [(name, joined_text(segments)) for name, segments in recordings.items()]


def segments_by_recording(
    rankings: Iterable[Ranking], positions: Positions
) -> dict[str, list[Ranking]]:
    """Return each recording's segments, without the silent ones.

    They go in order of their starts, which `positions` or the lists themselves may give.
    """
    segments: dict[str, list[tuple[Any, Ranking]]] = {}
    for ranking in rankings:
        nbest = utterance_of(ranking)
        start = positions[nbest.id].start if positions and nbest.id in positions else None
        start = (nbest.extra or {}).get("start") if start is None else start
        timed = segments.setdefault(nbest.recording or nbest.id, [])
        if ranking.text.strip():
            timed.append((start, ranking))
    return {name: _in_order(name, timed) for name, timed in segments.items()}


def utterance_of(ranking: Ranking) -> NBest:
    """Return a list's own fields, without making an object for each hypothesis."""
    return ranking.scored.batch.utterances[ranking.index_in_batch]


def _in_order(recording: str, segments: list[tuple[Any, Ranking]]) -> list[Ranking]:
    timed = [(seconds_of(start), ranking) for start, ranking in segments]
    if all(start is not None for start, _ in timed):
        timed.sort(key=itemgetter(0))
    elif len(timed) > 1 and any(start is not None for start, _ in segments):
        notify(
            f"not every segment of {excerpt(recording)} has a start in seconds; they stay in order."
        )
    return [ranking for _, ranking in timed]


def joined_text(segments: list[Ranking]) -> str:
    """Join the winners of segments that are not silent. Chinese ones need no space between."""
    parts: list[str] = []
    for text in (segment.text.strip() for segment in segments):
        glued = not parts or (has_han(parts[-1][-2:]) and has_han(text[0]) and " " not in text)
        parts.append(text if glued else f" {text}")
    return "".join(parts)


def _as_record(ranking: Ranking) -> dict[str, Any]:
    record = as_record(msgspec.structs.replace(utterance_of(ranking), hypotheses=[]))
    record.pop("text", None)
    return (
        {"id": ranking.id, "text": ranking.text}
        | record
        | {"hypotheses": list(map(_as_entry, ranking))}
    )


def _as_entry(ranked: Ranked) -> dict[str, Any]:
    entry, total, parts = as_entry(ranked.hypothesis), ranked.total, ranked.parts
    entry["rank"], entry["total"] = ranked.rank, json_number(total)
    entry["posterior"] = ranked.posterior
    entry["parts"] = parts if total > -inf else {k: json_number(v) for k, v in parts.items()}
    if ranked.recombined:
        entry["recombined"] = True
    return entry
