"""Neural scoring: the shortlist against reading everything, and trees against padded batches."""

import math
from functools import partial
from itertools import chain, groupby

import numpy as np

import rerank
from benchmarks.accuracy import splits
from benchmarks.harness import Bench, peer_module
from rerank.lists.batch import Batch
from rerank.scorers.neural.sentences import sentences

MODEL = "HuggingFaceTB/SmolLM2-135M"


def run(bench: Bench) -> None:
    torch = peer_module("torch")
    peer_module("transformers")
    _shortlist(bench)
    _trees(bench, torch)


def _shortlist(bench):
    lm, lists = bench.binary_model("large"), splits.read(bench, splits.TEST)
    recordings = [list(group) for _, group in groupby(lists, lambda nbest: nbest.recording)]
    sample = list(chain.from_iterable(recording[:10] for recording in recordings[::5]))
    # The n-gram model's weights alone decide what the neural model reads.
    tuned = rerank.tune(splits.read(bench, splits.DEV), lm, context=False).reranker

    def work(reranker, margin, dtype):
        loaded = reranker.replace(neural_lm=MODEL, neural_margin=margin, neural_dtype=dtype)
        loaded.best([("load the model", -1), ("lode the model", -1)])
        return partial(loaded.rank_all, sample)

    for weights, reranker in {"tuned": tuned, "default": rerank.Reranker(lm)}.items():
        bench.compare(
            f"Neural shortlist of {len(sample)} lists in context, int8, {weights} weights",
            "every hypothesis in float32",
            work(reranker, math.inf, "float32"),
            work(reranker, 3, "int8"),
            agree=None,
            target="4x",
            repeats=1,  # A scorer remembers what it has read.
        )


def _trees(bench, torch):
    from rerank.scorers.neural.loading import load

    lists = list(sentences(Batch(splits.read(bench, splits.TEST)[::220])))
    ours, theirs = (load(MODEL, None, "float32")[0] for _ in range(2))
    theirs.network.set_attn_implementation("sdpa")  # The default, which a script would get.

    @torch.inference_mode()
    def padded():
        scores = []
        for listed in lists:
            encoded = theirs.tokenize(listed)
            rows = [torch.tensor(tokens, device=theirs.network.device) for tokens, _ in encoded]
            ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
            log_probs = theirs.network(ids, use_cache=False).logits[:, :-1].log_softmax(-1)
            steps = log_probs.gather(2, ids[:, 1:, None])
            for row, (tokens, first) in zip(steps, encoded, strict=True):
                scores.append(float(row[first - 1 : len(tokens) - 1].sum()))
        return scores

    def in_trees():
        totals, ends, *_ = ours.score(list(chain.from_iterable(lists))).T
        return totals - ends

    bench.compare(
        f"Neural scores of {len(lists)} lists, float32",
        "one padded batch per list",
        padded,
        in_trees,
        agree=partial(np.allclose, rtol=0, atol=1e-3),
        target="2x",
        repeats=3,
    )
