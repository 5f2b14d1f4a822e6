"""Gather everything that the report shows, and write the page."""

import base64
import hashlib
from collections.abc import Iterable, Mapping, Sequence

from markupsafe import Markup

from arpa_io.errors import InputError, reject_bare_string, require
from arpa_io.support.files import FilePath, as_text, write_atomically
from rerank.analysis.calibration import Calibration
from rerank.analysis.diagnosis import check_data, check_weights
from rerank.analysis.explanation.markup import render
from rerank.analysis.features import Features
from rerank.analysis.first_pass import in_decoders_order
from rerank.analysis.report.clips import encode_clips
from rerank.analysis.report.tallies import by_recording, confusions, unanswered_errors
from rerank.analysis.report.utterances import CHUNK, DOUBTFUL, pack_explanations, pack_rows
from rerank.analysis.tuning.seen import was_tuned_on
from rerank.evaluation.distances import count_list_errors
from rerank.evaluation.metric import Normalization, Unit
from rerank.evaluation.pairing import References
from rerank.evaluation.results import Evaluation
from rerank.evaluation.summary import listed_table
from rerank.evaluation.systems import evaluate
from rerank.formats.objects import NBestLike, as_lists
from rerank.lists.nbest import NBest
from rerank.reranker import Reranker


def write_report(
    reranker: Reranker,
    lists: Iterable[NBestLike],
    path: FilePath,
    *,
    references: References | None = None,
    recordings: Mapping[str, str] | None = None,
    unit: Unit = "auto",
    normalize: Normalization = "standard",
    title: str = "Reranking report",
    audio_megabytes: float = 10,
    audio_folders: Sequence[FilePath] = (),
) -> None:
    """Rerank the lists, and write the results as one HTML file that needs no network.

    References and recordings are found as by `evaluate`. Audio that the lists name is put in the
    page, up to `audio_megabytes`. A relative audio path is also tried in each of `audio_folders`.
    It needs matplotlib, which the `report` extra installs.
    """
    require("matplotlib")
    from rerank.analysis.report import figures

    reject_bare_string(audio_folders, "audio_folders")
    inputs = as_lists(lists)
    if not inputs:
        raise InputError("there is nothing to report on", "Give at least one N-best list")
    rankings = reranker.rank_all(inputs, recordings=recordings)
    nbests = [ranking.nbest for ranking in rankings]  # Any lattice has become a list.
    is_tuning_set = was_tuned_on(reranker.settings, nbests)
    reordered = list(map(in_decoders_order, inputs, nbests))
    if reordered != nbests:  # A list from CTC output has gained its true first pass.
        nbests, rankings = reordered, reranker.rank_all(reordered)
    after = evaluate(
        rankings, references=references, recordings=recordings, unit=unit, normalize=normalize
    )
    before = after.first_pass or after
    said = [utterance.reference for utterance in after.utterances[: len(nbests)]]
    features = Features(rankings, said, after.metric)
    changes = [after.utterances[i].errors - before.utterances[i].errors for i in range(len(nbests))]
    order = sorted(range(len(nbests)), key=lambda i: (-abs(changes[i]), changes[i]))
    clips = encode_clips(
        [nbests[i] for i in order], folders=audio_folders, megabytes=audio_megabytes
    )
    errors = count_list_errors(nbests, references=said, metric=after.metric)
    script = render("page.js")
    page = render(
        "page.html",
        title=title,
        reranker=reranker,
        before=before,
        after=after,
        comparison=after.compare(before),
        expanded_oracle=int(features.errors.oracle().sum()) + unanswered_errors(after, len(nbests)),
        is_tuning_set=is_tuning_set,
        findings=[
            *check_weights(features),
            *check_data(reranker, nbests, said, errors, tuning=is_tuning_set, inputs=inputs),
        ],
        **figures.of_weights(reranker, nbests, features, before),
        **figures.of_lists(rankings, changes, after),
        **figures.of_confidences(Calibration.of(rankings, said)),
        contributions=features.contributions(),
        recordings=by_recording(before, after),
        confusions=confusions(before, after),
        listed=_listed(reranker, nbests, before, after),
        changes=changes,
        rows=pack_rows(before, after, rankings, order),
        doubtful=DOUBTFUL,
        explanations=pack_explanations(reranker, rankings, features, order),
        chunk=CHUNK,
        clips=clips,
        with_audio=sum(bool(nbest.audio) for nbest in nbests),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with write_atomically(path) as file:
        file.write(as_text(page).encode())


def _listed(
    reranker: Reranker, lists: list[NBest], before: Evaluation, after: Evaluation
) -> list[list[str]] | None:
    """Return the table of errors on hot words and on the others, if there are any hot words."""
    usual = reranker.pipeline.setup.hot_words
    phrases = usual.weighted()[0] if usual else []
    own = {nbest.id: nbest.hot_words or () for nbest in lists}
    if not phrases and not any(own.values()):
        return None
    systems = {"First pass": before, "Reranked": after}
    return listed_table({name: e.listed(phrases, own=own) for name, e in systems.items()}, after)
