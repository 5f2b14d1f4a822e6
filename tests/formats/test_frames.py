"""A data frame gives what a file with the same cells gives, whichever library holds it."""

import math

import pytest

import rerank
from arpa_io import InputError
from rerank import Hypothesis, NBest, Reranker
from rerank.formats.objects import as_lists
from rerank.formats.parquet import encode, encode_lists
from rerank.formats.transcripts import read_transcripts
from rerank.lists.nbest import TimedWord

pd, pl, pa = map(pytest.importorskip, ["pandas", "polars", "pyarrow"])

pytestmark = pytest.mark.filterwarnings("ignore::arpa_io.Notice")

LONG = {
    "Utt ID": ["b", "b", "b", "a", "a"],
    "hypothesis": ["feed the hats", "feed the cats", "", "你 号", "你 好"],
    "Score": [-1.0, -1.1234567890123457, -math.inf, -2.0, -2.25],
    "ref": ["feed the cats"] * 3 + ["你 好"] * 2,
}
TEXTS = [LONG["hypothesis"][:3], LONG["hypothesis"][3:]]
SCORES = [LONG["Score"][:3], LONG["Score"][3:]]
ENTRIES = [
    [{"text": text, "score": score} for text, score in zip(texts, scores, strict=True)]
    for texts, scores in zip(TEXTS, SCORES, strict=True)
]
IDS, SAID = ["b", "a"], ["feed the cats", "你 好"]
LISTS = [
    NBest(id, [Hypothesis(**entry) for entry in entries], said)
    for id, entries, said in zip(IDS, ENTRIES, SAID, strict=True)
]
BY_UTTERANCE = {
    "lists": {"id": IDS, "text": TEXTS, "score": SCORES, "reference": SAID},
    "plurals": {"id": IDS, "hypotheses": TEXTS, "scores": SCORES, "ref": SAID},
    "records": {"id": IDS, "hypotheses": ENTRIES, "reference": SAID},
    "fields": {
        "id": IDS,
        "hypotheses": [{"text": t, "score": s} for t, s in zip(TEXTS, SCORES, strict=True)],
        "reference": SAID,
    },
    "hypr": {"utt_id": IDS, "hyps": TEXTS, "score": SCORES, "ref": SAID},
    "hyporadise": {"id": IDS, "input": TEXTS, "am_score": SCORES, "output": SAID},
}
LAYOUTS = {"long": LONG} | BY_UTTERANCE
MAKERS = {
    "pandas": pd.DataFrame,
    "pandas from arrow": lambda columns: pa.table(columns).to_pandas(),
    "pandas of objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "polars": pl.DataFrame,
    "lazy polars": pl.LazyFrame,
    "arrow": pa.table,
    "arrow in pieces": lambda c: pa.concat_tables([pa.table(c)[:1], pa.table(c)[1:]]),
    "arrow batch": pa.record_batch,
    "datasets": lambda columns: pytest.importorskip("datasets").Dataset.from_dict(columns),
}


@pytest.fixture(params=MAKERS)
def make(request):
    return MAKERS[request.param]


@pytest.fixture(scope="module")
def reranker(train):
    return Reranker(train(SAID), lm_weight=1)


def read(frame):
    return [ranking.nbest for ranking in Reranker().rank_all(frame)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_lists(make, layout):
    assert read(make(LAYOUTS[layout])) == LISTS


@pytest.mark.parametrize("layout", BY_UTTERANCE)
def test_a_row_is_a_list(reranker, layout):
    columns = BY_UTTERANCE[layout]
    frame = pa.table(columns).to_pandas()
    for rows in (
        pa.table(columns).to_pylist(),
        [row for _, row in frame.iterrows()],
        list(frame.itertuples()),
        frame.to_dict("records"),
    ):
        assert [reranker.best(row).text for row in rows] == SAID
        assert [ranking.id for ranking in reranker.rank_all(rows)] == IDS


def test_a_dataset_can_be_mapped_and_selected_from(reranker):
    dataset = MAKERS["datasets"](BY_UTTERANCE["lists"]).select([1, 0])
    assert read(dataset) == read(dataset.to_iterable_dataset()) == LISTS[::-1]
    options = {"new_fingerprint": "picks", "keep_in_memory": True}
    one = dataset.map(lambda row: {"pick": reranker.best(row).text}, **options)
    many = dataset.map(
        lambda rows: {"pick": [r.text for r in reranker.rank_all(rows)]}, batched=True, **options
    )
    assert list(one["pick"]) == list(many["pick"]) == SAID[::-1]


def test_best_takes_a_frame_of_one_list(make, reranker):
    assert reranker.best(make({"text": TEXTS[0], "score": SCORES[0]})).text == SAID[0]
    with pytest.raises(InputError, match="2 lists"):
        reranker.best(make(LONG))


def test_a_series_is_texts_or_scores_or_lists(reranker):
    for series in pd.Series(TEXTS[1]), pl.Series(TEXTS[1]), pa.array(TEXTS[1]):
        assert [h.text for h in reranker.rank(series).nbest.hypotheses] == TEXTS[1]
    assert reranker.rank(pd.Series(SCORES[1], TEXTS[1])).nbest.hypotheses == LISTS[1].hypotheses
    assert [(n.id, n.hypotheses) for n in read(pd.Series(ENTRIES, IDS))] == [
        (n.id, n.hypotheses) for n in LISTS
    ]


def test_a_frame_reads_as_its_csv_does(make, tmp_path):
    columns = {
        "id": [7, 8, 7, 8],
        "rank": [2, 2, 1, 1],
        "text": ["b", None, "a", 'c, "d"'],
        "score": [-2.5, -4.125, -1.0, -3e-9],
        "lm_score": [-1.5, -2.5, None, -3.5],
        "recording": ["r", "s", "r", "s"],
        "note": ["w", "x", "y", "z"],
    }
    pd.DataFrame(columns).to_csv(path := tmp_path / "lists.csv", index=False)
    assert read(make(columns)) == list(rerank.read(path))
    assert read(pd.DataFrame(columns).set_index(["id", "rank"])) == list(rerank.read(path))


def test_cells_may_hold_pairs_or_entries_under_any_heading():
    pairs = [[(entry["text"], entry["score"]) for entry in entries] for entries in ENTRIES]
    for cells in pairs, ENTRIES:
        assert read(pd.DataFrame({"utt": IDS, "hyp": cells, "ref": SAID})) == LISTS


def test_numbers_are_never_in_doubt_and_hot_words_count(make):
    columns = {"id": ["u", "u"], "text": ["a", "b"], "score": [-1.125, -987.0]}
    (nbest,) = read(make(columns | {"hot_words": [["b"], ["b"]]}))
    assert ([h.score for h in nbest.hypotheses], nbest.hot_words) == ([-1.125, -987], ["b"])


def test_lists_come_back_whole_from_parquet(tmp_path):
    timed = Hypothesis("x", -math.inf, {"ctc": -1.0}, None, [TimedWord("x", 0.0, 1.5)])
    lists = [*LISTS, NBest("c", [timed], extra={"start": 1.5}), NBest("d", [])]
    (path := tmp_path / "lists.parquet").write_bytes(encode_lists(lists))
    assert list(rerank.read(path)) == lists


def test_empty_lists_and_frames_are_kept(make):
    lists = read(make({"id": ["a", "b", "c"], "text": [[], ["x"], None], "n": [1, 2, 3]}))
    assert lists == [
        NBest(id, [Hypothesis(text) for text in texts], extra={"n": n})
        for n, (id, texts) in enumerate(zip("abc", ["", "x", ""], strict=True), 1)
    ]
    assert read(make({"id": [], "text": []})) == []


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"text": ["a", "b"], "score": [-1, -2]}, "which utterance"),
        ({"id": ["u", "u"], "guess": ["a", "b"]}, "holds the text"),
        ({"id": ["u", "u"], "text": ["a", "b"], "hyp": ["a", "b"]}, "both.*Name the hyp"),
        ({"id": ["u", "v", "u"], "text": ["a", "b", "c"]}, "frame:3.*twice"),
        ({"id": ["u", None], "text": ["a", "b"]}, "frame:2.*no id"),
        ({"id": ["u", "u"], "text": [["a"], ["b"]]}, "frame:2.*twice"),
        ({"id": ["u", "u"], "text": ["a", "b"], "score": [-1.0, None]}, "only some"),
        ({"id": ["u", "u"], "text": ["a", "b"], "score": [-1.0, math.inf]}, "frame:2.*not a score"),
        ({"text": [["a"], ["b", "c"]], "score": [[-1.0], [-1.0]]}, "frame:2.*differ in length"),
        ({"text": [["a"], ["b"]], "score": [-1.0, -1.0]}, "score is not"),
    ],
)
def test_what_is_unclear_is_refused(make, columns, message):
    with pytest.raises(InputError, match=message):
        read(make(columns))


def test_a_series_pairs_by_its_index(reranker):
    said = pd.Series(["a b", "c d", "e"], ["x", "y", "z"])
    counted = said.reset_index(drop=True)
    for one, other in [(said, said[::-1]), (counted[::-1], counted), (list(said), counted)]:
        assert rerank.evaluate(one, references=other).errors == 0
    assert rerank.evaluate(counted[::-1], references=dict(counted)).errors == 0
    rankings = reranker.rank_all(pd.DataFrame({"text": TEXTS, "score": SCORES}, [5, 3]))
    assert rerank.evaluate(rankings, references=pd.Series(SAID[::-1], [3, 5])).errors == 0
    for references, message in [
        (said.rename(str.upper), "no reference"),
        (said.where(said != "e"), "'z' is missing"),
        (said.set_axis(["x", "y", "y"]), "two references"),
    ]:
        with pytest.raises(InputError, match=message):
            rerank.evaluate(said, references=references)


def test_evaluate_takes_frames(make, reranker):
    assert rerank.evaluate(make(LONG)) == rerank.evaluate(LISTS)
    assert rerank.evaluate(make({"hyp": ["a b", None], "ref": ["a c", "d"]})).errors == 2
    references = make({"id": IDS[::-1], "text": SAID[::-1]})
    assert rerank.evaluate(reranker.rank_all(LISTS), references=references).errors == 0


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_to_frame_gives_the_rankings_back(reranker, backend):
    rankings = reranker.rank_all([*LISTS, NBest("none", [], "")])
    rankings[1:1] = reranker.rank_all([NBest("bare", [Hypothesis("x")], "x")])
    frame = rerank.to_frame(rankings, backend=backend)
    rows = pa.table(frame).to_pylist()
    expected = [
        (ranking.id, r.text, r.rank, r.hypothesis.score, r.total, r.posterior, r.parts.get("lm", 0))
        for ranking in rankings
        for r in ranking or [ranking.best]
    ]
    names = ["id", "text", "rank", "score", "total", "posterior", "parts.lm"]
    assert [tuple(row[name] for name in names) for row in rows] == expected
    assert [row["text"] for row in rows if row["picked"]] == [r.text for r in rankings]
    result = rerank.evaluate(frame)
    assert (result.errors, result.first_pass.errors) == (0, 2)


def test_a_large_frame_keeps_its_order(reranker):
    ids = [f"u{n // 3}" for n in range(15_000)]
    frame = pl.DataFrame({"id": ids, "text": TEXTS[0] * 5000, "score": SCORES[0] * 5000})
    back = rerank.to_frame(reranker.rank_all(frame), backend="polars")
    assert back["id"].to_list() == ids
    assert set(back.filter("picked")["text"]) == {SAID[0]}


def test_tuning_and_the_report_take_frames(reranker, tmp_path):
    frame = pd.DataFrame(LONG).drop(columns="ref")
    said = pd.Series([*SAID[::-1], "spare"], [*IDS[::-1], "c"])
    tuned, expected = rerank.tune(frame, reranker, references=said), rerank.tune(LISTS, reranker)
    assert tuned.reranker.weights == expected.reranker.weights
    assert rerank.diagnose(reranker, pl.DataFrame(LONG)) == rerank.diagnose(reranker, LISTS)
    rerank.write_report(reranker, frame, tmp_path / "frame.html", references=said[:2])
    before = rerank.evaluate(LISTS).error_rate
    assert f"{100 * before:.2f}" in (tmp_path / "frame.html").read_text("utf-8")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_parquet_is_recognised(layout, tmp_path):
    pd.DataFrame(LAYOUTS[layout]).to_parquet(path := tmp_path / "lists")
    assert list(rerank.read(path)) == LISTS
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"lists.*as Parquet"):
        list(rerank.read(path))


def test_commands_read_and_write_parquet(cli, english_arpa, fixtures, tmp_path):
    lists, picks = tmp_path / "lists.parquet", tmp_path / "picks.parquet"
    cli("convert", fixtures / "en.nbest.jsonl", "-o", lists)
    assert list(rerank.read(lists)) == list(rerank.read(fixtures / "en.nbest.jsonl"))
    cli("pick", lists, "--lm", english_arpa, "-o", picks)
    rankings = Reranker(english_arpa).rank_all(rerank.read(lists))
    pd.testing.assert_frame_equal(pd.read_parquet(picks), rerank.to_frame(rankings))
    said = rerank.read_transcripts(fixtures / "en.ref.txt")
    pd.DataFrame({"id": [*said], "text": [*said.values()]}).to_parquet(tmp_path / "said.parquet")
    result = cli("eval", picks, "--ref", tmp_path / "said.parquet")
    assert f"{100 * rerank.evaluate(rankings, references=said).error_rate:.2f}" in result.stdout


def test_references_follow_the_rules_of_files(make, tmp_path):
    columns = {"id": ["u1"], "text": ["heard"], "sentence": ["said"]}
    with pytest.raises(InputError, match="both 'text' and 'sentence'"):
        rerank.evaluate({"u1": "said"}, references=make(columns))
    with pytest.raises(InputError, match="holds the references"):
        rerank.evaluate({"u1": "heard"}, references=make({"id": ["u1"], "hyp": ["heard"]}))
    (path := tmp_path / "said.parquet").write_bytes(encode(columns))
    with pytest.raises(InputError, match="--ref-column"):
        read_transcripts(path)
    assert read_transcripts(path, column="sentence") == {"u1": "said"}
    path.write_bytes(encode({"path": ["clips/u7.mp3"], "sentence": ["said"]}))
    assert read_transcripts(path) == {"u7": "said"}


@pytest.mark.parametrize("make", [pd.DataFrame, pa.table])
@pytest.mark.parametrize("own", [[["cats"], ["好"]], [{"cats": 2.0}, {"好": 0.5}]])
def test_hot_words_count_in_any_row_of_their_list(make, own):
    in_rows = make(LONG | {"hot_words": [None, own[0], None, own[1], None]})
    in_lists = make(BY_UTTERANCE["lists"] | {"hot_words": own})
    for frame in in_rows, in_lists:
        assert [nbest.hot_words for nbest in as_lists(frame)] == own


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_rows_of_hypotheses_keep_their_cells_that_hold_lists(make):
    timed = [{"text": "hi", "start": 0.5, "end": 1.0}]
    rows = {"id": ["a", "b", "a"], "rank": [2, 1, 1], "text": ["high", "no", "hi"]}
    rows |= {"score": [-2.0, -1.0, -1.0], "timed_words": [None, [], timed]}
    first, second = as_lists(make(rows | {"tokens": [[7], None, [8, 9]]}))
    assert first.hypotheses == [
        Hypothesis("hi", -1, None, {"tokens": [8, 9]}, [TimedWord("hi", 0.5, 1)]),
        Hypothesis("high", -2, None, {"tokens": [7]}),
    ]
    assert second.hypotheses == [Hypothesis("no", -1)]
    with pytest.raises(InputError, match="frame:2: the timed_words are not"):
        list(as_lists(make(rows | {"timed_words": [[], ["no"], []]})))
