"""Evaluate one system's output, in whichever form the caller holds it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Protocol, TypeAlias

from msgspec import structs
from rapidfuzz.distance import Levenshtein

from arpa_io.errors import InputError, notify, reject_bare_string
from rerank.evaluation.distances import count_paired_errors, text_batches
from rerank.evaluation.metric import Metric, Normalization, Unit
from rerank.evaluation.pairing import (
    Pairing,
    References,
    by_id_or_position,
    name_ids,
    pair_references,
)
from rerank.evaluation.results import Evaluation, Utterance
from rerank.evaluation.tokens import encode
from rerank.formats.jsonl import picked_text
from rerank.formats.objects import Frame, as_nbest, is_frame
from rerank.lists.nbest import Hypothesis, NBest, SearchSpace


class Picked(Protocol):
    """A reranker's answer. If it has the list that it came from as `nbest`, that is used too."""

    @property
    def text(self) -> str: ...


Output: TypeAlias = str | NBest | Picked


def evaluate(
    hypotheses: Iterable[Output] | Mapping[str, Output] | Frame,
    *,
    references: References | None = None,
    unit: Unit = "auto",
    normalize: Normalization = "standard",
    recordings: Mapping[str, str] | Sequence[str] | None = None,
) -> Evaluation:
    """Count the errors of texts, of N-best lists (at rank 1) or of `Reranker.rank_all` results.

    `references` and `recordings` are matched by id if mappings, by index if pandas Series, and by
    position if sequences. Left out, they are taken from the lists or the data frame.
    `Metric` explains `unit` and `normalize`.
    """
    reject_bare_string(hypotheses, "hypotheses")
    reject_bare_string(recordings, "recordings")
    lists, picks = _unpack(hypotheses)
    if isinstance(references, Mapping) and lists and not any(n.id != "" for n in lists):
        raise TypeError("the references have ids and the hypotheses have none; pass two mappings")
    pairing = pair_references(lists, references)
    if not lists and not pairing.missing:
        raise InputError("there is nothing to evaluate", "Give at least one utterance")
    metric = Metric(unit, normalize).resolve([*pairing.references, *pairing.missing.values()])
    labels = recording_labels(lists, recordings, missing=pairing.missing)
    result = _count(lists, picks, pairing, labels, metric)
    firsts = list(map(_rank_one, lists))
    if firsts == picks and all(len(nbest.hypotheses) < 2 for nbest in lists):
        return result
    oracle = count_paired_errors(lists, pairing, metric).oracle_by_depth()
    first_pass = result if firsts == picks else _count(lists, firsts, pairing, labels, metric)
    return replace(result, oracle_errors=tuple(oracle.tolist()), first_pass=first_pass)


def recording_labels(
    lists: Sequence[NBest],
    recordings: Mapping[str, str] | Sequence[str] | None,
    *,
    missing: Iterable[str] = (),
) -> list[str | None]:
    """Return the recording of each list, and then of each `missing` id, for the bootstrap."""
    known = [(nbest.id, nbest.recording) for nbest in lists] + [(id, None) for id in missing]
    recordings = by_id_or_position(recordings, lists, "recording")
    if recordings is None:
        return [recording for _, recording in known]
    if not isinstance(recordings, Mapping):
        if len(recordings) != len(lists):
            raise ValueError(f"got {len(recordings)} recordings for {len(lists)} hypotheses")
        return [*recordings, *[None] * (len(known) - len(lists))]
    labels = [recordings.get(id, recording) for id, recording in known]
    if unknown := [id for (id, _), label in zip(known, labels, strict=True) if label is None]:
        notify(f"no recording for {name_ids(unknown)}; each is resampled on its own")
    return labels


def _unpack(hypotheses: Iterable[Output] | Mapping[str, Output]) -> tuple[list[NBest], list[str]]:
    """Return a list for each utterance, and the text that the system chose from it."""
    if is_frame(hypotheses):
        return _unpack(_outputs_in(hypotheses))
    if not isinstance(hypotheses, Mapping):
        outputs = list(map(_list_and_pick, hypotheses))
        return [nbest for nbest, _ in outputs], [pick for _, pick in outputs]
    lists, picks = _unpack(hypotheses.values())
    return [structs.replace(n, id=id) for id, n in zip(hypotheses, lists, strict=True)], picks


def _outputs_in(frame: Frame) -> list[Output] | dict[str, Output]:
    from rerank.formats.frame_columns import index_of, is_series, values_of
    from rerank.formats.frames import batches_of

    if not is_series(frame):
        return [nbest for batch in batches_of(frame, "a list each") for nbest in batch.lists]
    outputs = ["" if cell is None else cell for cell in values_of(frame)]
    if (ids := index_of(frame)) is None:
        return outputs
    if repeated := [id for id, times in Counter(ids).items() if times > 1]:
        problem = f"the index of the hypotheses repeats {name_ids(repeated)}"
        raise InputError(problem, "Give each utterance a label of its own, or pass two lists")
    return dict(zip(ids, outputs, strict=True))


def _list_and_pick(output: Output) -> tuple[NBest, str]:
    if isinstance(output, Mapping):  # A row of a dataset.
        output = as_nbest(output)
    if isinstance(output, SearchSpace):
        from rerank.search.registry import searched  # Importing it is slow.

        (output,) = searched([output])
    if isinstance(output, NBest):
        picked = picked_text(output)
        if picked is None:
            picked = next((h.text for h in output.hypotheses if h.extra and _is_picked(h)), None)
        return output, _rank_one(output) if picked is None else picked
    text = getattr(output, "text", output)
    if not isinstance(text, str):
        kind = type(output).__name__
        raise TypeError(f"each hypothesis must be a str, an NBest or a ranked list, not {kind}")
    return getattr(output, "nbest", None) or NBest("", [Hypothesis(text)]), text


def _is_picked(hypothesis: Hypothesis) -> bool:
    """Tell whether this is a winner's row from `to_frame`."""
    return str((hypothesis.extra or {}).get("picked")).lower() == "true"


def _rank_one(nbest: NBest) -> str:
    return nbest.hypotheses[0].text if nbest.hypotheses else ""


def _count(
    lists: list[NBest], picks: list[str], pairing: Pairing, labels: list[str | None], metric: Metric
) -> Evaluation:
    ids = [str(n.id) or str(place) for place, n in enumerate(lists)] + [*map(str, pairing.missing)]
    references = [*pairing.references, *pairing.missing.values()]
    picks = picks + [""] * len(pairing.missing)
    operations: Counter[str] = Counter()
    errors, lengths = [], []
    for batch in text_batches(zip(references, picks, strict=True)):
        texts = encode(batch, metric)
        for reference, pick in zip(texts[::2], texts[1::2], strict=True):
            edits = Levenshtein.editops(reference, pick).as_list() if reference != pick else []
            for edit in edits:
                operations[edit[0]] += 1
            errors.append(len(edits))
            lengths.append(len(reference))
    return Evaluation(
        metric,
        substitutions=operations["replace"],
        deletions=operations["delete"],
        insertions=operations["insert"],
        reference_length=sum(lengths),
        sentence_errors=len(errors) - errors.count(0),
        sentences=len(errors),
        utterances=tuple(map(Utterance, ids, references, picks, labels, errors, lengths)),
        missing=tuple(pairing.missing),
    )
