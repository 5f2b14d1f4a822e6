"""Compile every kernel ahead of use, by doing each kind of job once on a few words."""

import tempfile
from pathlib import Path

from arpa_io import kenlm
from arpa_io.checking import check
from arpa_io.errors import holding_notices
from arpa_io.kernels import kenlm_probing, kenlm_trie, packed
from arpa_io.kernels.backoff import own_kernels
from arpa_io.loading import load
from arpa_io.reshaping.adding import add_words
from arpa_io.reshaping.mixing import mix
from arpa_io.reshaping.pruning import prune
from arpa_io.training import Trainer
from rerank.decoders.ctc_search import CTCSearch
from rerank.formats import read_batches
from rerank.reranker import Reranker

_TEXT = ["are you ok", "you are ok", "are you there", "今天 天气 很 好", "天气 很 冷"]
_EMPTY_LATTICE = (  # In Kaldi's binary form: a header, the start -1, and no states.
    b"u \xd6\xfd\xb2\x7e\x06\0\0\0vector\x08\0\0\0lattice4\x02"
    + bytes(15)
    + b"\xff" * 8
    + bytes(16)
)


def warm_up() -> None:
    """Compile all kernels, or load them from Numba's cache, so that no later call waits."""
    with holding_notices(), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        # Several chunks, so that counts are merged too.
        trained = Trainer(chunk_size=1, threads=1).model(_TEXT * 5000)
        Trainer(smoothing="katz").write(_TEXT, Path(folder, "trained.ngram"))
        # Arrays in a mapped file are read-only, which to Numba is another type.
        for path in Path(folder, "lm.arpa"), Path(folder, "lm.ngram"):
            trained.save(path)
            model = load(path)
            model.save(Path(folder, "copy.arpa"))
            model.score_batch(_TEXT)
            model.log_prob("ok")
            model.predict()
            model.sample()
            check(path)
            kenlm.Model(path)
            add_words(prune(mix([model, model]), max_ngrams=20), ["fine"], like="ok")
            reranker = Reranker(model, hot_words=["ok"], context="live", recombine=True)
            reranker.rank(["are you ok", "今天天气很好", "you-are 2"])
        (archive := Path(folder, "lat.ark")).write_bytes(_EMPTY_LATTICE)
        (text := Path(folder, "lat.txt")).write_text("v\n0 1 ok 1,1,1\n1\n\n")
        list(reranker.rank_batches(read_batches([archive, text])))
        trained.save(path := Path(folder, "compact.ngram"), compact=True)
        load(path).save(Path(folder, "copy.arpa"))
        # We cannot write KenLM's binaries, so their kernels are asked for by name.
        for routines in kenlm_probing, kenlm_trie:
            own_kernels(routines, packed)
        # A table is read as columns, and its lists are scored in their recording's context.
        (table := Path(folder, "lists.tsv")).write_text("id\ttext\nu\tare you ok\n")
        list(Reranker(trained, context="recording").rank_batches(read_batches(table)))
        CTCSearch(["<blank>", "a"], Reranker(trained)).decode([[-1.0, -0.5]])
