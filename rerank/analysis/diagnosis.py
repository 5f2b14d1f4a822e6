"""Name what keeps reranking from helping, and what to do about it."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from arpa_io.errors import excerpt, holding_notices
from arpa_io.support.arrays import END, KNOWN, Ints
from arpa_io.text.normalizing import join_lines, normalize, space_unspaced
from rerank.analysis.features import Features
from rerank.analysis.first_pass import in_decoders_order, search_all
from rerank.evaluation.distances import ListErrors, count_list_errors
from rerank.evaluation.pairing import References, pair_references
from rerank.formats.objects import NBestLike, as_lists
from rerank.lists.batch import Batch
from rerank.lists.nbest import NBest, SearchSpace
from rerank.reranker import Reranker
from rerank.scorers.defaults import is_acoustic_only
from rerank.scorers.ngram import NgramScorer
from rerank.scorers.score_checks import ENOUGH_LISTS, Finding, check_scores

_SAMPLE, _SAMPLE_DEPTH = 2000, 20  # The lists, and the hypotheses of each, whose text is read.
_ENOUGH_TO_TUNE = 200
_BY_CHANCE = 1.645  # Standard deviations that a change exceeds by chance one time in twenty.
# A model of a quarter of a million words misses 5% of read English.
_MANY_UNKNOWN, _MOSTLY_UNKNOWN = 0.1, 0.4
_COMMON_LOG_PROB = -3.3  # In log10. Words this likely make up half of most texts.
_LITTLE_ROOM = 0.1  # Of the errors. Ten hypotheses usually have room for 20% to 50%.
_LONG_SENTENCE = 8  # Tokens. Shorter sentences recur by chance.
_PIECE = r"^(?:▁|Ġ|##)|@@$"  # The marks of SentencePiece, GPT-2, WordPiece and subword-nmt.


def diagnose(
    reranker: Reranker,
    lists: Iterable[NBestLike],
    errors: ListErrors | None = None,
    *,
    references: References | None = None,
    tuning: bool = False,
) -> list[Finding]:
    """Check the lists, and the reranker's models and weights. Healthy data has no findings.

    Some checks need references: `references`, those inside the lists, or the `errors` already
    counted for these lists. With `tuning`, the set must also be large enough to tune on.
    """
    inputs = as_lists(lists)
    nbests = list(map(in_decoders_order, inputs, search_all(reranker, inputs)))
    said = [nbest.reference for nbest in nbests]
    if references is not None:
        said = list(pair_references(nbests, references).references)
    if errors is None and None not in said:
        errors = count_list_errors(nbests, references=[text or "" for text in said])
    findings = check_data(reranker, nbests, said, errors, tuning=tuning, inputs=inputs)
    lacks_context = reranker.settings.context == "recording" and not all(
        nbest.recording for nbest in nbests
    )
    if nbests and errors and None not in said and not lacks_context:
        with holding_notices():  # The findings say the same.
            parts = reranker.pipeline.runs_of_one_kind(Batch(nbests))
            rankings = [ranking for part in parts for ranking in reranker.score(part).rankings()]
        findings += check_weights(Features(rankings, [text or "" for text in said], errors.metric))
    return findings


def check_weights(features: Features) -> list[Finding]:
    """Name the weight that does most harm, if the picks are worse than the first pass."""
    errors, weights = features.errors, features.weights
    picked, first = features.picked({}), errors.first_pass()
    # A few lists prove nothing, but a rate that has doubled on them needs explaining too.
    if not (exceeds(picked, first) or picked.sum() > 2 * first.sum() + 2):
        return []
    without = {}
    for name in filter(weights.get, weights):
        # A model's other columns go with it, since their weights are set to match its own.
        own = [column for column in weights if f"{column}.".startswith(f"{name}.")]
        without[name] = errors.error_rate(features.picked(dict.fromkeys(own, 0.0)))
    now, before, metric = errors.error_rate(picked), errors.error_rate(first), errors.metric.name
    cause = f"Reranking raises the {metric} from {before:.2%} to {now:.2%}"
    if without and without[name := min(without, key=without.__getitem__)] < now:
        cause += f". The weight of {name}, {weights[name]:.3g}, does most harm"
        cause += f": without it, the {metric} is {without[name]:.2%}"
    else:
        cause += f", through the weights of {', '.join(without)} together"
    return [Finding("harmful-weight", cause, "Weigh it less, or let rerank tune set the weights")]


def exceeds(errors: Ints, others: Ints) -> bool:
    """Tell whether one system's errors, list by list, exceed another's by more than chance."""
    changes = errors - others
    return bool(changes.sum() > _BY_CHANCE * np.sqrt((changes**2).sum()))


def check_data(
    reranker: Reranker,
    nbests: Sequence[NBest],
    said: Sequence[str | None],
    errors: ListErrors | None,
    *,
    tuning: bool,
    inputs: Sequence[NBest] = (),
) -> list[Finding]:
    """Make the checks that do not depend on the weights.

    `said` holds the lists' references, and `inputs` is what they were before any search.
    """
    batch = Batch(nbests)
    if not batch.texts:
        return []
    sampled = np.flatnonzero(batch.sizes)
    sampled = sampled[:: math.ceil(len(sampled) / _SAMPLE)]
    sample = [nbests[index] for index in sampled.tolist()]
    # A search keeps a low-scoring path only if the models like it, so scores would look like costs.
    was_searched = any(isinstance(each, SearchSpace) for each in inputs)
    is_saved_ctc = not was_searched and all(map(is_acoustic_only, sample))
    findings = [
        *([] if was_searched else check_scores(batch, errors.errors if errors else None)),
        *(_check_variety(sample) or _check_room(errors, is_saved_ctc)),
    ]
    rivals = _right_and_wrong(batch, sampled.tolist(), said, errors) if errors else []
    for model in reranker.models:
        findings += _check_vocabulary(model, sample, verbatim=reranker.settings.verbatim)
        findings += _check_overlap(model, rivals)
    return findings + (_check_size(batch, errors) if tuning and errors else [])


def _check_variety(sample: Sequence[NBest]) -> list[Finding]:
    groups = [[h.text for h in nbest.hypotheses[:_SAMPLE_DEPTH]] for nbest in sample]
    lines = iter(normalize(join_lines([text for group in groups for text in group])).split("\n"))
    same = np.mean([len({next(lines).replace(" ", "") for _ in group}) == 1 for group in groups])
    if same < 0.9:
        return []
    cause = (
        f"There is nothing to choose: {same:.0%} of the lists hold only one text, "
        "apart from case, spacing and punctuation"
    )
    remedy = "Have the decoder return several distinct hypotheses, from a beam search or sampling"
    return [Finding("same-texts", cause, remedy)]


def _check_room(errors: ListErrors | None, is_saved_ctc: bool) -> list[Finding]:
    if errors is None:
        return []
    first, oracle = errors.first_pass(), errors.oracle()
    if oracle.sum() < (1 - _LITTLE_ROOM) * first.sum():
        return []
    cause = (
        f"The lists leave little room: the best possible picks have a {errors.metric.name} of "
        f"{errors.error_rate(oracle):.2%}, against the first pass's {errors.error_rate(first):.2%}"
    )
    remedy = "Decode with a wider beam and keep more hypotheses, or try --recombine"
    if errors.error_rate(oracle) > 0.8:
        remedy = "Check that the references are of these utterances, and in the same units"
    elif not first.any():
        remedy = "Use utterances that the decoder gets wrong"
    elif is_saved_ctc:
        remedy = "Give the CTC output itself, which can be searched again, and not saved lists"
    return [Finding("little-room", cause, remedy)]


def _check_size(batch: Batch, errors: ListErrors) -> list[Finding]:
    contested = len(np.unique(batch.owners[errors.errors > errors.oracle()[batch.owners]]))
    if contested >= _ENOUGH_TO_TUNE:
        return []
    cause = f"The tuning set is small: the pick matters in only {contested} of its lists"
    remedy = f"Tune on at least {_ENOUGH_TO_TUNE} such lists, or the weights will fit chance"
    return [Finding("small-set", cause, remedy)]


def _check_vocabulary(
    model: NgramScorer, sample: Sequence[NBest], *, verbatim: bool
) -> Iterator[Finding]:
    texts = [nbest.hypotheses[0].text for nbest in sample]
    if units := _foreign_units(model, join_lines(texts)):
        cause = f"The hypotheses are in {units}, and {_model_label(model)} is not"
        yield Finding("mismatch", cause, "Join them into words before reranking")
        return
    tokens = model.matcher(texts).tokens
    unknown, words = Counter(tokens.unknown_words), len(tokens.kinds) - len(sample)
    share, label = unknown.total() / max(words, 1), _model_label(model)
    commonest = ", ".join(excerpt(word) for word, _ in unknown.most_common(8))
    cause = f"{share:.0%} of the words are unknown to {label}, most often {commonest}"
    remedy = "Use a model of the hypotheses' language and script, and check its --lm-encoding"
    if verbatim:
        remedy = "Leave out --verbatim, so that the text is brought into the model's case and units"
    common = np.count_nonzero(tokens.unigram_log_probs[tokens.kinds == KNOWN] > _COMMON_LOG_PROB)
    if share >= _MOSTLY_UNKNOWN:
        yield Finding("mismatch", cause, remedy)
    elif words >= 100 and common < 0.1 * words:  # A Chinese model can spell English, for one.
        cause = f"Hardly any tokens ({common / words:.0%}) are among the common ones of {label}"
        yield Finding("mismatch", cause, remedy)
    elif share >= _MANY_UNKNOWN:
        remedy = "Train on more text from this domain, or add words with rerank lm add-words"
        yield Finding("unknown-words", cause, remedy)


def _foreign_units(model: NgramScorer, lines: str) -> str | None:
    """Name the pieces that the hypotheses are cut into, unless the model has them too."""
    tokens, letters = space_unspaced(lines).split(), model.matcher.style.letters
    pieces = [token for token in tokens if re.search(_PIECE, token)]
    if len(pieces) > 0.05 * len(tokens) and (letters != "subword" or model.tokenizer):
        return f"subwords, such as {excerpt(pieces[0])}"
    spelt = sum(len(token) == 1 and token.lower() != token.upper() for token in tokens)
    return "single letters" if spelt > 0.7 * len(tokens) and letters == "word" else None


def _right_and_wrong(
    batch: Batch, sampled: list[int], references: Sequence[str | None], errors: ListErrors
) -> list[tuple[str, str]]:
    """Pair each list's reference, or a faultless hypothesis, with its first wrong hypothesis."""
    pairs = []
    for index in sampled:
        span = slice(*batch.starts[index : index + 2])
        texts, counts = batch.texts[span], errors.errors[span]
        right = references[index] or (None if counts.all() else texts[counts.argmin()])
        if right and counts.any():
            pairs.append((right, texts[(counts > 0).argmax()]))
    return pairs


def _check_overlap(model: NgramScorer, rivals: list[tuple[str, str]]) -> Iterator[Finding]:
    """Find references in a model's training text, given pairs of a right and a wrong text.

    A model holds every n-gram of its training sentences, and seldom all of a wrong version's.
    """
    if len(rivals) < ENOUGH_LISTS:
        return
    tokens = model.matcher([text for pair in rivals for text in pair]).tokens
    is_end = tokens.kinds == END
    owners = is_end.cumsum() - is_end
    sizes = np.bincount(owners)
    places = np.arange(len(owners)) - (sizes.cumsum() - sizes)[owners]
    order = tokens.ngram_lengths.max()
    is_whole = np.bincount(owners, tokens.ngram_lengths < np.minimum(places + 2, order)) == 0
    judged = is_whole.reshape(-1, 2)[sizes[::2] > _LONG_SENTENCE]
    if order < 2 or len(judged) < ENOUGH_LISTS:
        return
    right, wrong = judged.mean(axis=0)
    # A large model of low order holds many unseen sentences whole, but then wrong ones as well.
    if right > 0.1 + 4 * wrong or right > max(0.95, wrong + 0.3):
        cause = (
            f"The references seem to be in the training text of {_model_label(model)}: "
            f"it holds every {order}-gram of {right:.0%} of the longer ones"
        )
        remedy = "Train without them, or the gain and the weights will not carry over to new speech"
        yield Finding("seen-references", cause, remedy)


def _model_label(model: NgramScorer) -> str:
    """Name a model for a person: by its file, or else by its column."""
    return excerpt(model.path.name) if model.path else f"the model {model.name}"
