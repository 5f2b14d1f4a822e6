"""Hot words under the default weights: what they gain, and what distractors alone cost."""

import random
from unittest.mock import patch

import arpa_io
import rerank
from benchmarks.accuracy import splits
from benchmarks.accuracy.tables import heading, row
from benchmarks.names.lists import rare_word_lists, unsaid_words, with_own_lists, words_in
from rerank.scorers.sounds import odds


def hot_words(bench):
    lm, test = arpa_io.load(bench.binary_model("large")), splits.read(bench, splits.TEST)
    transducer = list(rerank.read(bench.data / "biasing/test_clean.rnnt.jsonl.xz"))
    theirs = {nbest.id: nbest.hot_words for nbest in transducer}
    heading("Hot words, %", "Listed errors", "Other errors", "Recall", "Precision", "All errors")
    for name, lists in ("RNN-T", transducer), ("ESPnet", test):
        gains(name, lists, theirs, settings(lm))
    talks = list(rerank.read(bench.data / "hyporadise/td3.json.xz"))
    gains("TED talks", talks, rare_word_lists(bench, talks), settings(lm)[:2])
    names, mandarin = words_in(bench, "zh-entities.txt"), splits.read(bench, splits.MANDARIN)
    zh = arpa_io.load(splits.mandarin_model(bench))
    for name, model, exact in settings(zh)[:2]:
        result = by_speaker(bench, mandarin, model, rerank.HotWords(names, exact=exact))
        row(f"`aishell/tune`, {name}", *result.listed(names).rates.values(), result.error_rate)

    heading("Errors added by distractors alone", "100", "100, drawn for each utterance", "10,000")
    for name, lists in ("RNN-T", with_own_lists(transducer, {})), ("ESPnet", test):
        row(name, *harm(bench, lists, lm))
        row(f"{name}, no model", *harm(bench, lists, ()))
    row("TED talks", *harm(bench, talks, lm))
    unsaid = words_in(bench, "zh-unsaid.txt")
    listed, base = (by_speaker(bench, mandarin, zh, phrases).error_rate for phrases in (unsaid, []))
    print(f"\n`zh-unsaid` adds {100 * (listed - base):.2f} to `aishell/tune`.")


def settings(lm):
    return ("exact", lm, True), ("by sound", lm, False), ("by sound, no model", (), False)


def gains(name, lists, own, settings):
    for setting, model, exact in settings:
        result = evaluated(with_own_lists(lists, own), model, rerank.HotWords([], exact=exact))
        row(f"{name}, {setting}", *result.listed(own=own).rates.values(), result.error_rate)


def harm(bench, lists, lm):
    pool, base = unsaid_words(bench, lists), evaluated(lists, lm, []).error_rate
    trials = (lists, pool[:100]), (with_distractors(lists, pool), []), (lists, pool[:10_000])
    return [evaluated(own, lm, phrases).error_rate - base for own, phrases in trials]


def with_distractors(lists, pool):
    draw = random.Random(0)
    return with_own_lists(lists, {nbest.id: draw.sample(pool, 100) for nbest in lists})


def evaluated(lists, lm, phrases):
    return rerank.evaluate(rerank.Reranker(lm, hot_words=phrases).rank_all(lists))


def by_speaker(bench, lists, lm, phrases):
    """Rank each half of the speakers with networks that were fitted on the other half."""
    reranker, rankings = rerank.Reranker(lm, hot_words=phrases), []
    for fold, speakers in enumerate(splits.speaker_folds(lists)):
        path = bench.work / f"odds.{fold}.json"
        if not path.exists():
            raise SystemExit("Run python -m benchmarks.names.fit first.")
        networks = odds.read_networks(path.read_bytes())
        with patch.object(odds, "_networks", networks.copy):
            rankings += reranker.rank_all(n for n in lists if n.recording in speakers)
    return rerank.evaluate(rankings)
