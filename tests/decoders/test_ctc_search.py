"""The CTC search, judged by brute force and by the pipeline's own scores."""

import itertools
import json
import pickle
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import rerank
from arpa_io.errors import InputError
from rerank.decoders.ctc_search import CTCSearch

LETTERS = ["<pad>", "|", *"ABCDEFGHIJKLMNOPQRSTUVWXYZ'"]
TEXT = ["the cat sat on the mat", "a cat is on a mat", "the dog sat", "the cat ran"] * 3


def spoken(labels, sounds, blank=0, doubt=-14.0):
    """Give each sound a frame and then a blank one. A sound is a label, or labels with logits."""
    logits = np.full((2 * len(sounds), len(labels)), doubt, np.float32)
    logits[1::2, blank] = 0
    for frame, sound in zip(logits[::2], sounds, strict=True):
        for label, logit in ({sound: 0} if isinstance(sound, str) else sound).items():
            frame[labels.index(label)] = logit
    return logits


def by_brute_force(logits, labels, blank):
    log_probs = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    scores = defaultdict(lambda: -np.inf)
    for path in itertools.product(range(len(labels)), repeat=len(logits)):
        written = "".join(labels[label] for label, _ in itertools.groupby(path) if label != blank)
        text = " ".join(written.replace("▁", " ").split())
        scores[text] = np.logaddexp(scores[text], log_probs[range(len(path)), path].sum())
    return scores


@pytest.fixture(scope="module")
def model(train):
    return train(TEXT)


@pytest.fixture(scope="module")
def cat():
    return spoken(LETTERS, [*"THE|", {"K": 0, "C": -3}, *"AT|SAT"])


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("names", [["a", "b", " "], ["▁a", "b", "▁ab"]])
def test_scores_are_sums_over_all_alignments(seed, names):
    blank = seed % 4
    labels = [*names[:blank], "<blk>", *names[blank:]]
    logits = np.random.default_rng(seed).normal(size=(seed % 6 + 1, 4))
    expected = by_brute_force(logits, labels, blank)
    found = CTCSearch(labels, beam=2000, nbest=1000).decode(logits).hypotheses
    assert {h.text: h.score for h in found} == pytest.approx(dict(expected), abs=1e-3)
    assert found[0].text == max(expected, key=expected.get)


@pytest.mark.parametrize("seed", range(10))
def test_the_order_is_that_of_the_rerankers_totals(train, seed):
    random, labels = np.random.default_rng(seed), ["_", "a", "b", " "]
    models = [train(["a ab b", "ab ab", "b a ba"], order=3), train(["ba b", "a a bb"], order=2)]
    names = "lm", "lm2", "lm.unigram", "words", "characters"
    weights = dict(zip(names, random.uniform(0, 0.4, len(names)), strict=True))
    reranker = rerank.Reranker(models, weights=weights | {"acoustic": 1.5})
    logits = random.normal(size=(6, 4))
    truth = reranker.rank(list(by_brute_force(logits, labels, 0).items()))
    found = CTCSearch(labels, reranker, beam=2000, nbest=200).decode(logits).hypotheses
    assert [h.text for h in found[:5]] == [ranked.text for ranked in truth[:5]]


def test_recombination_loses_no_sentence_between_sure_frames(model):
    doubts = [{"C": 0, "K": -1}, "A", "T", "|", "O", "N", "|", "A", "|"]
    sounds = [*doubts, *doubts, *doubts, *"MAT"]
    logits = spoken(LETTERS, sounds, doubt=-60)
    found = CTCSearch(LETTERS, rerank.Reranker(), beam=2).decode(logits).hypotheses
    assert len(found) == 8
    for hypothesis in found:
        expected = -hypothesis.text.count("K") - 3 * np.log1p(np.exp(-1))
        assert hypothesis.score == pytest.approx(expected, abs=1e-4)


def test_a_model_mends_a_word_and_stays_out_of_the_score(model, cat):
    assert CTCSearch(LETTERS).decode(cat).hypotheses[0].text == "THE KAT SAT"
    reranker = rerank.Reranker(model)
    best = reranker.best(CTCSearch(LETTERS, reranker).decode(cat))
    assert best.text == "THE CAT SAT"
    assert best.hypothesis.score == pytest.approx(-3 - np.log1p(np.exp(-3)), abs=0.01)


def test_a_clear_unknown_word_gets_through(model):
    logits = spoken(LETTERS, "THE|ZEBRA|SAT", doubt=-30)
    nbest = CTCSearch(LETTERS, rerank.Reranker(model)).decode(logits)
    assert nbest.hypotheses[0].text == "THE ZEBRA SAT"


@pytest.mark.parametrize(
    ("labels", "sounds"),
    [
        ("<blk> ▁the ▁c ▁k at ▁sat", ["▁the", {"▁k": 0, "▁c": -2}, "at", "▁sat"]),
        ("[PAD] [UNK] the c k ##at sat", ["the", {"k": 0, "c": -2}, "##at", "sat"]),
        ("<blank> the c@@ k@@ at sat", ["the", {"k@@": 0, "c@@": -2}, "at", "sat"]),
        ("- | t h e c k a s", [*"the|", {"k": 0, "c": -2}, *"at|sat"]),
        (
            "<b> <s> <space> t h e c k at s",
            [*"the", "<s>", "<space>", {"k": 0, "c": -2}, "at", "<space>", "s", "at"],
        ),
    ],
)
def test_each_kind_of_label_meets_a_model_of_words(model, labels, sounds):
    search = CTCSearch(labels.split(), rerank.Reranker(model), nbest=1)
    assert search.decode(spoken(labels.split(), sounds)).hypotheses[0].text == "the cat sat"


def test_a_model_of_letters(train, cat):
    letters = train([" ".join(line.replace(" ", "|")) for line in TEXT], order=4)
    search = CTCSearch(LETTERS, rerank.Reranker(letters, lm_weight=1.0), nbest=1)
    assert search.decode(cat).hypotheses[0].text == "THE CAT SAT"


def test_a_model_of_the_same_subwords(train):
    labels = ["<blk>", "▁the", "▁c", "▁k", "at", "▁sat"]
    pieces = train(["▁the ▁c at ▁sat", "▁the ▁c at", "▁k"] * 3)
    reranker = rerank.Reranker(pieces, lm_weight=1.0, verbatim=True)
    logits = spoken(labels, ["▁the", {"▁k": 0, "▁c": -1}, "at", "▁sat"])
    assert CTCSearch(labels, reranker, nbest=1).decode(logits).hypotheses[0].text == "the cat sat"
    with pytest.raises(InputError, match="subwords"):
        CTCSearch(LETTERS, reranker).decode(spoken(LETTERS, "A"))


@pytest.mark.parametrize("line", ["今 天 天 气 很 好", "今天 天气 很 好"])
def test_chinese_characters_meet_characters_or_words(train, line):
    labels = ["<blank>", *"今天气汽很好"]
    reranker = rerank.Reranker(train([line] * 3 + ["天气预报" if "今天" in line else "好"]))
    logits = spoken(labels, [*"今天天", {"汽": 0, "气": -2}, *"很好"])
    [best] = CTCSearch(labels, reranker, nbest=1).decode(logits).hypotheses
    assert best.text == "今天天气很好"
    assert [word.text for word in best.timed_words] == list(best.text)


def test_the_blank_may_follow_the_labels_unnamed():
    logits = spoken(["a", " ", "blank"], "a a", blank=2)
    assert CTCSearch(["a", " "]).decode(logits).hypotheses[0].text == "a a"
    assert CTCSearch(["a", " ", "x"], blank="x").decode(logits).hypotheses[0].text == "a a"


def test_hot_words_steer_the_search(model):
    logits = spoken(LETTERS, [*"THE|", {"C": 0, "Z": -1}, "A", {"T": 0, "K": -0.5}, *"|SAT"])
    reranker = rerank.Reranker(model)
    search = CTCSearch(LETTERS, reranker, nbest=1)
    assert search.decode(logits).hypotheses[0].text == "THE CAT SAT"
    for phrases in {"Zak": 2}, {"the zak sat": 2, "the zak is": 1}, {"the cat ran": 1, "zak": 2}:
        assert reranker.best(search.decode(logits, hot_words=phrases)).text == "THE ZAK SAT"
    assert search.decode(logits, hot_words={"zakopane": 2}).hypotheses[0].text == "THE CAT SAT"
    assert "CAT" not in search.decode(logits, hot_words={"cat": -10}).hypotheses[0].text.split()
    always = CTCSearch(LETTERS, reranker.replace(hot_words={"zak": 2}), nbest=1)
    assert always.decode(logits).hypotheses[0].text == "THE ZAK SAT"


def test_words_are_timed_by_their_frames():
    frames = [LETTERS.index(c) if c != "." else 0 for c in "..HHI.||..YO.UU..."]
    nbest = CTCSearch(LETTERS, frame_seconds=0.1).decode(20 * np.eye(len(LETTERS))[frames])
    timed = [(word.text, word.start, word.end) for word in nbest.hypotheses[0].timed_words]
    assert timed == [("HI", 0.2, 0.5), ("YOU", 1.0, 1.5)]


def test_logits_probabilities_and_tensors_are_alike(cat):
    search = CTCSearch(LETTERS)
    expected = search.decode(cat).hypotheses[0]
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(cat, requires_grad=True)
    for matrix in cat + 7, np.asfortranarray(cat), tensor[None], tensor.softmax(1), cat.tolist():
        found = search.decode(matrix).hypotheses[0]
        assert (found.text, found.score) == (expected.text, pytest.approx(expected.score, abs=1e-4))


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.zeros((4, 5)), "5 columns, for 3 labels"),
        (np.zeros((3, 9)), "Transpose"),
        (np.zeros((2, 4, 3)), "one utterance at a time"),
        ([[0, 0, 0], [0, np.nan, 0]], "frame 1 holds NaN"),
        ([[0, np.inf, 0]], "frame 0 holds NaN or infinity"),
        ([[-np.inf] * 3], "only -inf"),
        ([["a", "b", "c"]], "as numbers"),
    ],
)
def test_a_bad_matrix_is_refused(matrix, message):
    with pytest.raises(InputError, match=message):
        CTCSearch(["<pad>", "a", "b"]).decode(matrix)


@settings(max_examples=25, phases=[Phase.generate])
@given(
    arrays(
        np.float32,
        st.tuples(st.integers(0, 60), st.just(6)),
        elements=st.sampled_from([-np.inf, -(2.0**127), -30, -2, -0.5, 0, 1, 2.0**127]),
    ),
    st.sampled_from([1, 2, 7, 100]),
    st.sampled_from([-50.0, 0.5, 1e6]),
    st.integers(1, 9),
)
def test_any_matrix_streams_to_its_offline_result(model, logits, beam, lm_weight, chunk):
    logits[:, 1] = np.maximum(logits[:, 1], -(2.0**127))
    logits[:, 2] = np.minimum(logits[:, 2], -0.5)  # So that no chunk looks like probabilities.
    reranker = rerank.Reranker(model, lm_weight=lm_weight, hot_words=["a a", "at"])
    search = CTCSearch(["a", "<pad>", " ", "t", "好", "▁cat"], reranker, beam=beam)
    offline, stream = search.decode(logits), search.stream()
    for start in range(0, len(logits), chunk):
        partial = stream.feed(logits[start : start + chunk])
        assert partial == search.stream().feed(logits[: start + chunk])
        stream.result()
    assert stream.result() == offline
    texts = [hypothesis.text for hypothesis in offline.hypotheses]
    assert 0 < len(set(texts)) == len(texts)
    for hypothesis in offline.hypotheses:
        assert -np.inf < hypothesis.score <= 0
        assert "".join(w.text for w in hypothesis.timed_words) == hypothesis.text.replace(" ", "")
        times = [time for word in hypothesis.timed_words for time in (word.start, word.end)]
        assert times[::2] == sorted(times[::2])


def test_no_matrix_takes_a_kernel_out_of_bounds():
    command = [sys.executable, Path(__file__).with_name("fuzz_ctc.py"), "150"]
    assert int(subprocess.check_output(command, timeout=600)) == 150


@pytest.mark.parametrize("size", [63, 64, 65, 128, 200])
def test_every_column_of_a_wide_matrix_is_heard(size):
    labels = [f"▁w{column}" for column in range(size - 1)]
    [best] = CTCSearch(labels, nbest=1).decode(np.eye(size) * 30).hypotheses
    assert best.text.split() == [label[1:] for label in labels]


def test_a_long_matrix_outgrows_every_first_buffer(model, cat):
    logits = np.tile(np.vstack([cat, spoken(LETTERS, "|")]), (2000, 1))
    search = CTCSearch(LETTERS, rerank.Reranker(model), beam=4)
    assert search.decode(logits).hypotheses[0].text == " ".join(["THE CAT SAT"] * 2000)
    long = CTCSearch(["<blk>", "▁" + "a" * 99]).decode(spoken(["", "a"], "aaa"))
    assert long.hypotheses[0].text == " ".join(["a" * 99] * 3)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"b": 3, "<pad>": 0, "|": 1, "a": 2}),
        json.dumps(["<pad>", " ", "a", "b"]),
        "<blk> 0\n  1\nb 3\na 2\n",
        "<blk> 0\n| 1\n\na 2\nb 3\n  \n",
        "\ufeff<blank>\r\n \r\na\r\nb\r\n",
        "<pad>\t0\n▁\t-1.5\na\t-2.5\nb\t-3\n",
    ],
)
def test_files_of_labels(tmp_path, text):
    (path := tmp_path / "labels").write_bytes(text.encode())
    assert CTCSearch(path).decode(spoken(list("_ ab"), "ab a")).hypotheses[0].text == "ab a"


@pytest.fixture
def files(tmp_path, model, cat):
    model.save(tmp_path / "lm.arpa")
    (tmp_path / "vocab.json").write_text(json.dumps(LETTERS))
    np.savez(tmp_path / "in.npz", one=cat, two=cat[:0], three=spoken(LETTERS, "A|DOG"))
    return tmp_path


def test_picking_and_converting_first_agree(cli, files):
    options = "--labels", "vocab.json", "--lm", "lm.arpa"
    picked = cli("pick", "in.npz", *options, cwd=files).stdout
    assert [line.split() for line in picked.splitlines()] == [
        ["one", "THE", "CAT", "SAT"],
        ["two"],
        ["three", "A", "DOG"],
    ]
    cli("convert", "in.npz", *options, "-o", "lists.jsonl", cwd=files)
    assert cli("pick", "lists.jsonl", "--lm", "lm.arpa", cwd=files).stdout == picked


def test_files_of_matrices(files, cat):
    np.save(files / "solo.npy", cat.astype(np.float16))
    [solo] = rerank.read(files / "solo.npy", labels=files / "vocab.json")
    [ranking] = rerank.Reranker(files / "lm.arpa").rank_all([pickle.loads(pickle.dumps(solo))])
    assert (ranking.id, ranking.text) == ("solo", "THE CAT SAT")
    with pytest.raises(InputError, match="--labels"):
        list(rerank.read(files / "in.npz"))
    np.savez(files / "objects.npz", one=np.array([{}]))
    np.savez(files / "nan.npz", one=cat * np.nan)
    (files / "cut.npz").write_bytes((files / "in.npz").read_bytes()[:500])
    for name, message in ("objects", "object"), ("nan", "'one', frame 0"), ("cut", "damaged"):
        with pytest.raises(InputError, match=f"{name}.npz.*{message}"):
            list(rerank.read(files / f"{name}.npz", labels=files / "vocab.json"))


def noisy_set(folder, references):
    random, matrices = np.random.default_rng(0), {}
    for number in range(len(references)):
        logits = spoken(LETTERS, TEXT[number % 4].upper().replace(" ", "|"))
        logits[::2, 2:] = np.maximum(logits[::2, 2:], random.normal(-5, 2.2, logits[::2, 2:].shape))
        matrices[f"u{number}"] = logits
    np.savez(folder / "dev.npz", **matrices)
    return list(rerank.read(folder / "dev.npz", labels=folder / "vocab.json", beam=16))


def test_tuning_searches_again_and_picking_repeats_it(files):
    references = [TEXT[number % 4] for number in range(40)]
    inputs = noisy_set(files, references)
    tuning = rerank.tune(inputs, files / "lm.arpa", references=references)
    assert tuning.cross_validated < tuning.first_pass / 3
    assert "rank" not in tuning.weights
    tuning.save(files / "weights.json")
    picks = rerank.Reranker.load(files / "weights.json").rank_all(inputs)
    jiwer = pytest.importorskip("jiwer")
    assert jiwer.wer(references, [pick.text.lower() for pick in picks]) == tuning.tuned


def test_tuning_keeps_the_decoders_answer_where_the_model_misleads(files):
    inputs = noisy_set(files, range(20))
    own = [ranking.text for ranking in rerank.Reranker().rank_all(inputs)]
    tuning = rerank.tune(inputs, files / "lm.arpa", references=own)
    assert not tuning.helps
    assert [ranking.text for ranking in tuning.reranker.rank_all(inputs)] == own


def test_strong_models_put_no_hot_word_where_it_was_not_said(model):
    reranker = rerank.Reranker(model, lm_weight=1.5, word_bonus=2, hot_words=["Ann", "Lee", "IBM"])
    search = CTCSearch(LETTERS, reranker)
    assert "ANN" not in reranker.best(search.decode(spoken(LETTERS, "THE|DOG|AND", doubt=-5))).text
    said = spoken(LETTERS, [*"THE|CAT|SAT|ON|I", {"P": 0, "B": -1}, "M"])
    assert reranker.best(search.decode(said)).text == "THE CAT SAT ON IBM"
