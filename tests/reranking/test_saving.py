"""A reranker picks the same after it is saved, pickled or changed as one that is made afresh."""

import json
import pickle

import pytest

import arpa_io
from rerank import Batch, Hypothesis, NBest, Reranker

LIST = [("Feed the cats", -1.0), ("feed the hats", -0.9), ("feed zebras", -1.1), ("你 好", -2.0)]


def totals(reranker):
    return [(ranked.text, ranked.total) for ranked in reranker.rank(LIST)]


@pytest.fixture(scope="module")
def cats(train):
    return train(["feed the cats", "the cats sleep", "你 好"])


@pytest.fixture(scope="module")
def hats(train):
    return train(["feed the hats", "the hats fit"])


@pytest.mark.parametrize("names", [("w.en", "w.zh"), ("w", "w.json"), ("w.json", "w.JSON.json")])
def test_models_saved_side_by_side_are_both_kept(cats, hats, tmp_path, names):
    rerankers = [Reranker(cats, lm_weight=1), Reranker(hats, lm_weight=1)]
    for reranker, name in zip(rerankers, names, strict=True):
        reranker.save(tmp_path / name)
    assert [totals(Reranker.load(tmp_path / name)) for name in names] == [*map(totals, rerankers)]


def test_saving_again_keeps_a_model_that_other_weights_name(cats, hats, tmp_path):
    Reranker(cats).save(tmp_path / "w.json")
    Reranker.load(tmp_path / "w.json").save(tmp_path / "copy.json")
    for _ in range(2):
        Reranker(hats).save(tmp_path / "w.json")
    assert totals(Reranker.load(tmp_path / "copy.json")) == totals(Reranker(cats))
    assert totals(Reranker.load(tmp_path / "w.json")) == totals(Reranker(hats))
    assert {f.name for f in tmp_path.glob("w.*")} == {"w.json", "w.lm.ngram", "w.lm.2.ngram"}


@pytest.mark.parametrize("name", ["m.arpa", "m.ngram"])
@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_model_whose_file_has_changed_is_saved_anew(cats, hats, tmp_path, name, is_deleted):
    cats.save(path := tmp_path / name)
    reranker = Reranker(path, lm_weight=1)
    path.unlink() if is_deleted else hats.save(path)
    reranker.save(tmp_path / "w.json")
    assert totals(Reranker.load(tmp_path / "w.json")) == totals(reranker)


def test_a_models_encoding_is_remembered(cats, tmp_path):
    cats.save(path := tmp_path / "m.arpa")
    path.write_bytes(path.read_text("utf-8").encode("gbk"))
    reranker = Reranker(arpa_io.load(path, encoding="gbk"), lm_weight=1)
    reranker.save(tmp_path / "w.json")
    assert totals(Reranker.load(tmp_path / "w.json")) == totals(reranker)
    assert totals(pickle.loads(pickle.dumps(reranker))) == totals(reranker)


@pytest.mark.parametrize("start", [{}, {"lm_weight": 0.4}, {"context": "live", "verbatim": True}])
@pytest.mark.parametrize(
    "change",
    [
        {},
        {"verbatim": True},
        {"verbatim": False},
        {"lm_weight": 0},
        {"lm_weight": 2, "word_bonus": -1},
        {"weights": {"lm": 0}},
        {"weights": {"lm": 1, "lm.unknown": -3}},
        {"context": "live"},
        {"context": None},
        {"recombine": True},
        {"hot_words": ["zebras"]},
        {"scorers": {"short": lambda texts: [-len(text) for text in texts]}},
    ],
)
def test_replace_equals_making_it_afresh(cats, start, change):
    replaced, fresh = Reranker(cats, **start).replace(**change), Reranker(cats, **start | change)
    assert replaced.settings == fresh.settings
    assert dict(totals(replaced)) == pytest.approx(dict(totals(fresh)))


def test_replace_keeps_weights_that_were_set_or_left_out(cats):
    tuned = Reranker(cats).with_settings(
        weights={"acoustic": 1.0, "lm": 0.5, "lm.unknown": -7.0}, decoder_scores="trusted"
    )
    assert tuned.replace(lm_weight=1).weights == {"acoustic": 1, "lm": 1, "lm.unknown": -7}


def test_a_batch_keeps_no_scores_for_the_next_reranker(cats, hats):
    batch = Batch([NBest("u", [Hypothesis(*pair) for pair in LIST[:2]])])
    picks = [Reranker(lm, lm_weight=1).score(batch).rankings()[0].text for lm in (cats, hats)]
    assert picks == ["Feed the cats", "feed the hats"]


def test_a_weight_for_hot_words_needs_none_in_the_request(cats):
    assert totals(Reranker(cats, weights={"hot_words": 2})) == totals(Reranker(cats))


def test_the_file_holds_only_what_is_not_at_its_default(cats, tmp_path):
    reranker = Reranker(cats, mbr=True)
    reranker.save(path := tmp_path / "w.json")
    content = json.loads(path.read_text())
    assert (content["version"], content["mbr"], content["decoder_scores"]) == (3, True, "checked")
    assert content.keys().isdisjoint(["recombine", "context", "scorers", "tuned_on"])
    assert Reranker.load(path).settings == reranker.settings
