"""Threads and processes give the results of a plain run."""

import multiprocessing
import pickle
import threading
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import arpa_io
import rerank
from rerank.scorers import model_files
from rerank.search.registry import searched


class Wire(Executor):
    """Runs each task at once, through pickles that it keeps."""

    def __init__(self):
        self.functions, self.results = [], []

    def submit(self, function, item):
        self.functions.append(pickle.dumps(function))
        self.results.append(pickle.dumps(pickle.loads(self.functions[-1])(item)))
        future = Future()
        future.set_result(pickle.loads(self.results[-1]))
        return future


def outcome(rankings):
    return [(r.id, r.text, [(h.text, h.total, h.posterior) for h in r]) for r in rankings]


@pytest.fixture(scope="module")
def lists(write_lists, tmp_path_factory):
    return list(rerank.read(write_lists(tmp_path_factory.mktemp("lists") / "a.jsonl", 2000)))


@pytest.fixture(params=["lm.arpa", "lm.ngram", "memory"])
def model(request, train, fixtures, tmp_path):
    model = train((fixtures / "en.txt").read_text().splitlines())
    if request.param == "memory":
        return model
    model.save(tmp_path / request.param)
    return tmp_path / request.param


def test_a_worker_opens_a_model_once_and_no_model_or_text_travels(model, lists):
    reranker, wire = rerank.Reranker(model), Wire()
    opened = model_files._open.cache_info().misses
    assert outcome(reranker.rank_all(lists, executor=wire)) == outcome(reranker.rank_all(lists))
    assert len(wire.functions) > 1
    assert model_files._open.cache_info().misses == opened + 1
    assert max(map(len, wire.functions)) < 2000
    assert lists[0].hypotheses[0].text.encode() not in wire.results[0]
    assert sum(map(len, wire.results)) < 8 * 8 * 9 * len(lists)  # A few numbers a hypothesis.


@pytest.mark.parametrize(
    "options", [{"context": "recording"}, {"recombine": True}, {"mbr": True, "hot_words": ["cold"]}]
)
def test_every_setting_gives_the_local_result(english_arpa, lists, options):
    reranker, lists = rerank.Reranker([english_arpa] * 2, **options), lists[:1200]
    assert outcome(reranker.rank_all(lists, executor=Wire())) == outcome(reranker.rank_all(lists))


def test_live_context_stays_in_order_here(english_arpa, lists):
    reranker, wire = rerank.Reranker(english_arpa, context="live"), Wire()
    with pytest.warns(arpa_io.Notice, match="no worker is used"):
        ranked = reranker.rank_all(lists[:50], executor=wire)
    assert outcome(ranked) == outcome(reranker.rank_all(lists[:50]))
    assert not wire.functions


@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_processes(method, english_arpa, train, fixtures, lists):
    reranker = rerank.Reranker(
        [english_arpa, train((fixtures / "en.txt").read_text().splitlines(), order=2)]
    )
    expected = reranker.rank_all(lists)
    with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool:
        assert outcome(reranker.rank_all(lists, executor=pool)) == outcome(expected)
        assert outcome(pool.map(reranker.rank, lists[:20])) == outcome(expected[:20])


def test_a_model_that_changed_or_went_is_an_error_for_the_caller(train, lists, tmp_path):
    train(["a b", "b"]).save(path := tmp_path / "lm.arpa")
    reranker = rerank.Reranker(path)
    train(["a b", "a"]).save(path)
    with pytest.raises(arpa_io.InputError, match="another model"):
        reranker.rank_all(lists[:1], executor=Wire())
    path.unlink()
    unpickled = pickle.loads(pickle.dumps(reranker))  # Failing here would hang a Pool.
    with pytest.raises(arpa_io.InputError, match="cannot find this model"):
        unpickled.best(["a"])


def test_threads_share_one_reranker(english_arpa, lists):
    reranker = rerank.Reranker(english_arpa, hot_words=["cold"])
    with ThreadPoolExecutor(8) as pool:
        ranked = outcome(pool.map(reranker.rank, lists[:300]))
        assert outcome(reranker.rank_all(lists[:300], executor=pool)) == ranked
    assert ranked == outcome(reranker.rank_all(lists[:300], threads=1))


@pytest.mark.parametrize(
    "options", [{}, {"context": "recording"}, {"context": "live"}, {"mbr": True, "recombine": True}]
)
@pytest.mark.filterwarnings("ignore:.*does not know")
def test_a_search_is_shared_among_threads(english_arpa, to_search, monkeypatch, options):
    paths, recordings, reading = to_search
    reranker, recordings = (
        rerank.Reranker(english_arpa, **options),
        dict.fromkeys(recordings, "one"),
    )

    def ranked(**how):
        return outcome(
            reranker.rank_all(rerank.read(paths, **reading), recordings=recordings, **how)
        )

    expected = ranked(threads=1)
    both, threads = threading.Barrier(2, timeout=60), set()

    def searched_side_by_side(inputs, guide):
        if threading.get_ident() not in threads:
            threads.add(threading.get_ident())
            both.wait()
        return searched(inputs, guide)

    with monkeypatch.context() as patch:
        patch.setattr("rerank.ranking.pipeline.searched", searched_side_by_side)
        assert ranked(threads=2) == expected
    assert len(threads) == 2
    if options.get("context") != "live":
        assert ranked(executor=(wire := Wire())) == expected
        assert len(wire.functions) > 2
