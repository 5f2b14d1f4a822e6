"""Recording context, recombination and hot words."""

import math
import random
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

import arpa_io
from rerank import HotWords, Hypothesis, NBest, Reranker
from rerank.lists.batch import Batch
from rerank.scorers import pieces


def nbest(id, recording, *pairs):
    return NBest(id, [Hypothesis(*pair) for pair in pairs], recording=recording)


DOUBTFUL = [("i can see kwilter", -1.0), ("i can see quilter", -1.2)]
TALKS = [
    nbest("1", "a", *DOUBTFUL),
    nbest("2", "b", *DOUBTFUL),
    nbest("3", "a", ("come here quilter", -1.0)),
    nbest("4", "a", *DOUBTFUL),
]


@pytest.mark.parametrize(
    ("context", "ranks"),
    [(None, [1, 1, 1, 1]), ("recording", [2, 1, 1, 2]), ("live", [1, 1, 1, 2])],
)
def test_a_name_heard_elsewhere_in_the_recording_wins(english_arpa, context, ranks):
    weights = {"context.words": 1.0, "context.pairs": 0} if context else {}
    rankings = Reranker(
        english_arpa, context=context, weights=weights | {"lm.unknown": 0}
    ).rank_all(TALKS)
    assert [ranking.id for ranking in rankings] == ["1", "2", "3", "4"]
    assert [ranking.best.rank for ranking in rankings] == ranks


def test_the_context_columns_are_as_defined(english_arpa):
    lm = arpa_io.load(english_arpa)
    lists = [nbest("1", "a", ("you are", -1)), nbest("2", "a", ("you", -1))]
    features = Reranker(lm, context="recording").rank_all(lists)[1].best.features
    words = sum(
        math.log1p(0.05 * 1 / (3 + 100) / 10 ** lm.log_prob(word)) for word in ["you", "</s>"]
    )
    assert (features["context.words"], features["context.pairs"]) == pytest.approx((words, 1))


@pytest.mark.filterwarnings("ignore::arpa_io.Notice")
def test_a_stream_equals_a_file_and_forgets_the_distant_past(english_arpa):
    reranker = Reranker(english_arpa, context="live")
    lists = [
        *TALKS,
        *(nbest(f"x{i}", "a", (f"word{'s' * (i % 5)}", -1)) for i in range(200)),
        TALKS[0],
    ]
    stream = reranker.stream()
    live = [stream.best(nbest) for nbest in lists]
    assert [best.total for best in live] == pytest.approx(
        [r.best.total for r in reranker.rank_all(lists)]
    )
    assert live[3].features["context.pairs"] > 0 == live[-1].features["context.pairs"]


def test_context_needs_every_recording(english_arpa):
    reranker = Reranker(english_arpa, context="recording")
    lists = [*TALKS, nbest("5", None, *DOUBTFUL)]
    with pytest.raises(arpa_io.InputError, match="'5' has no recording"):
        reranker.rank_all(lists)
    assert len(reranker.rank_all(lists, recordings={"5": "b"})) == 5


def test_recombination_joins_two_fixes_and_marks_the_result(english_arpa):
    pairs = [
        ("can you here the see", -5.0),
        ("can you hear the see", -5.1),
        ("can you here the sea", -5.3),
    ]
    ranking = Reranker(english_arpa, lm_weight=1, recombine=True).rank(pairs)
    assert (ranking.text, ranking.best.hypothesis.score) == (
        "can you hear the sea",
        pytest.approx(-5.4),
    )
    assert [ranked.recombined for ranked in ranking] == [True, False, False, False]
    assert len(ranking.nbest.hypotheses) == 3


def test_recombination_keeps_chinese_unspaced(train):
    pairs = [("我门想和茶", -1.0), ("我们想和茶", -1.1), ("我门想喝茶", -1.1)]
    assert (
        Reranker(train(["我 们 想 喝 茶", "门 和"]), recombine=True).best(pairs).text
        == "我们想喝茶"
    )


texts = st.lists(st.sampled_from(["a", "b", "c", "好"]), max_size=7).map(" ".join)


@given(st.lists(st.tuples(texts, st.sampled_from([-1.0, -1.5, -math.inf])), max_size=8))
def test_recombination_only_adds_a_few_new_texts(pairs):
    ranking = sorted(Reranker(recombine=True).rank(pairs), key=lambda ranked: ranked.rank)
    added = [ranked.text for ranked in ranking[len(pairs) :]]
    assert [(ranked.text, ranked.hypothesis.score) for ranked in ranking[: len(pairs)]] == pairs
    assert len(set(added) - {text for text, _ in pairs}) == len(added) <= 5


def test_hot_words_win_though_the_model_does_not_know_them(english_arpa):
    reranker = Reranker(english_arpa, lm_weight=2)
    pairs = [("i can see the sea", -1.0), ("i can see Xiaolong Tse", -2.0)]
    assert reranker.best(pairs).rank == reranker.best(pairs, hot_words=["tse xiaolong"]).rank == 1
    assert reranker.best(pairs, hot_words=["xiaolong TSE"]).rank == 2
    assert Reranker(hot_words={"the sea": -1}).best(pairs).rank == 2
    assert Reranker(hot_words=["停滞"]).best([("几乎停止了", -1), ("几乎停滞了", -2)]).rank == 2


@given(
    st.dictionaries(texts, st.integers(-2, 3), max_size=6), st.lists(texts, min_size=1, max_size=4)
)
def test_each_phrase_that_occurs_counts_once(phrases, hypotheses):
    for ranked in Reranker(hot_words=HotWords(phrases, exact=True)).rank(hypotheses):
        words = ranked.text.split()
        spans = {
            " ".join(words[i:j]) for i in range(len(words)) for j in range(i + 1, len(words) + 1)
        }
        assert ranked.parts.get("hot_words", 0) == 2 * sum(phrases.get(span, 0) for span in spans)


@pytest.mark.parametrize(
    "line", ["New York\t1.5", "New York;1,5", '"New York",1.5', "new york: 1.5", "new york, 1.5 "]
)
def test_hot_word_files_as_people_write_them(tmp_path, line):
    (tmp_path / "hot.txt").write_bytes(
        f"\ufeff# places\r\n\r\n{line}\r\nWindows 11\r\n12:30\r\n".encode()
    )
    reranker = Reranker(hot_words=HotWords.read(tmp_path / "hot.txt"))
    bonuses = [
        reranker.best([text]).total
        for text in ["in new york", "windows 11", "at 12:30", "places 12"]
    ]
    assert bonuses == [3, 2, 2, 0]


@pytest.mark.parametrize(
    "content", ["fridge\t2e0 # cold\n", "My list\nPhrase;Weight\nfridge;2\n", "fridge\t\t2\n"]
)
def test_comments_and_headers_are_not_hot_words(tmp_path, content):
    (tmp_path / "hot.txt").write_text(content)
    assert (
        Reranker(hot_words=tmp_path / "hot.txt").best(["my list phrase weight fridge"]).total == 4
    )


@pytest.mark.parametrize("content", ["fridge 2\nsea 3\n", "fridge\t2\tnoun\n", "2\tfridge\n"])
def test_a_hot_word_that_would_never_fire_is_refused(tmp_path, content):
    (tmp_path / "hot.txt").write_text(content)
    with pytest.raises(arpa_io.InputError, match=r"hot\.txt:\d: .* tab"):
        HotWords.read(tmp_path / "hot.txt")


@pytest.mark.parametrize(
    ("phrase", "text"), [("李小龙", "我是李小龍"), ("Route 66", "on route sixty six")]
)
def test_hot_words_match_other_spellings(phrase, text):
    assert Reranker(hot_words=[(phrase, 3)]).best([text]).total == 6


def talks(fixtures, count):
    """Seeded lists of many sizes, some empty, in three recordings that take turns."""
    words, rng = [*(fixtures / "en.txt").read_text().split(), "kwilter", "25"], random.Random(0)

    def hypothesis():
        return " ".join(rng.choices(words, k=rng.randint(0, 30))), -9 - rng.random()

    sizes = [rng.randint(0, 12) for _ in range(count)]
    return [
        nbest(f"u{i}", f"r{i % 3}", *(hypothesis() for _ in range(n))) for i, n in enumerate(sizes)
    ]


@pytest.mark.parametrize("context", ["recording", "live"])
@pytest.mark.parametrize("piece_bytes", [1, 3000])
def test_pieces_change_no_column(english_arpa, fixtures, monkeypatch, context, piece_bytes):
    weights, batch = {"characters": 0.1}, Batch(talks(fixtures, 90))
    reranker = Reranker([english_arpa] * 2, context=context, recombine=True, weights=weights)
    whole = reranker.score(batch)
    monkeypatch.setattr(pieces, "PIECE_BYTES", piece_bytes)
    assert reranker.score(batch).matrix.tolist() == whole.matrix.tolist()


def test_recordings_in_one_batch_do_not_mix(english_arpa, fixtures):
    reranker, lists = Reranker(english_arpa, lm_weight=1, context="recording"), talks(fixtures, 60)
    together = [ranking.best.total for ranking in reranker.rank_all(lists)]
    assert together[1::3] == [ranking.best.total for ranking in reranker.rank_all(lists[1::3])]


def test_a_huge_recording_takes_little_more_memory_than_its_text(
    english_arpa, fixtures, monkeypatch
):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 20_000)
    reranker = Reranker(english_arpa, context="recording", weights={"characters": 0.1})
    batch = Batch(talks(fixtures, 30) * 200)
    reranker.score(batch)  # Loads the kernels.
    tracemalloc.start()
    try:
        reranker.score(batch)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 6 * len(batch.hypotheses.lines())
