"""What the rest of the product makes of CTC output."""

import re

import numpy as np
import pytest

import rerank
from rerank import Hypothesis, NBest

LABELS = ["<pad>", "|", "a", "c", "k", "t"]


@pytest.fixture(scope="module")
def model(train):
    return train(["a cat", "a cat sat", "the cat"] * 3)


@pytest.fixture
def matrices(tmp_path):
    """The decoder hears "a kat" each time, and "a cat" was said."""
    logits = np.eye(6)[[2, 1, 4, 2, 5]] * 20
    logits[2, 3] = 19
    np.savez(tmp_path / "in.npz", **{f"u{number}": logits for number in range(10)})
    (tmp_path / "labels.txt").write_text("\n".join(LABELS))
    return list(rerank.read(tmp_path / "in.npz", labels=tmp_path / "labels.txt"))


def test_the_reports_first_pass_is_the_decoders_own_answer(model, matrices, tmp_path):
    page = tmp_path / "report.html"
    rerank.write_report(rerank.Reranker(model), matrices, page, references=["a cat"] * 10)
    text = " ".join(re.sub("<.*?>", " ", page.read_text(encoding="utf-8")).split())
    assert "First-pass WER 50.00%" in text and "Reranked WER 0.00%" in text


def test_diagnosis_compares_with_the_decoders_own_answer(model, matrices):
    def findings(said):
        found = rerank.diagnose(rerank.Reranker(model), matrices, references=[said] * 10)
        return {finding.code: str(finding) for finding in found}

    assert not findings("a cat").keys() & {"little-room", "harmful-weight"}
    assert "from 0.00% to 50.00%" in findings("a kat")["harmful-weight"]


@pytest.mark.parametrize("context", [None, "live", "recording"])
def test_a_lists_weights_do_not_depend_on_its_neighbours(model, matrices, context):
    hypotheses = [Hypothesis("a kat", -1.0), Hypothesis("a cat", -3.5)]
    plain = [NBest(f"p{n}", hypotheses, recording=f"p{n}") for n in range(2)]
    saved = NBest("saved", hypotheses, recording="saved", extra={"acoustic_only": True})
    matrices[0].recording = "matrix"
    reranker = rerank.Reranker(model, context=context)
    for lists in [saved, plain[0]], [plain[0], saved, plain[1], matrices[0]]:
        together = [(ranking.id, ranking.best.parts) for ranking in reranker.rank_all(lists)]
        assert together == [(nbest.id, reranker.best(nbest).parts) for nbest in lists]
    assert reranker.best(saved).parts != reranker.best(plain[0]).parts


def test_tuning_keeps_the_default_weights_where_the_lists_say_nothing(model):
    """The two texts are equally long, so they cannot show what a word is worth."""
    hypotheses = [Hypothesis("the cat", -1.0), Hypothesis("a cat", -1.01)]
    lists = [NBest(f"u{n}", hypotheses, "a cat", extra={"acoustic_only": True}) for n in range(30)]
    plain = [NBest(nbest.id, hypotheses, "a cat") for nbest in lists]
    ctc, other = (rerank.tune(each, model).weights["words"] for each in (lists, plain))
    assert ctc > other + 0.5


@pytest.mark.parametrize(
    "given", [{"word_bonus": 2}, {"weights": {"lm.unknown": -1}}, {"weights": {"acoustic": 2}}]
)
def test_an_lm_weight_that_nobody_chose_is_the_one_for_ctc(model, matrices, given, tmp_path):
    def parts(reranker, nbest=matrices[0]):
        return [ranked.parts for ranked in reranker.rank(nbest)]

    half, light = (rerank.Reranker(model, lm_weight=weight, **given) for weight in (0.5, 0.15))
    assert parts(half) != parts(light)
    for reranker in rerank.Reranker(model, **given), rerank.Reranker(model).replace(**given):
        assert parts(reranker) == parts(reranker.replace(hot_words=None)) == parts(half)
        assert parts(reranker, ["a cat", "a kat"]) == parts(light, ["a cat", "a kat"])
        reranker.save(tmp_path / "weights.json")
        assert parts(rerank.Reranker.load(tmp_path / "weights.json")) == parts(half)
        assert parts(reranker.replace(lm_weight=0.15)) == parts(light)
        assert parts(reranker.with_settings(weights=reranker.weights)) == parts(light)
