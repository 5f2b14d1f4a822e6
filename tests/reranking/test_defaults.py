"""The default weights do no harm, whatever the model lacks and whatever the scores are."""

import math
import random

import pytest
from hypothesis import given
from slow_arpa import seeds

import arpa_io
import rerank
from rerank import Hypothesis, NBest, Reranker

pytestmark = pytest.mark.filterwarnings("ignore:discounts", "ignore:.*does not know")

SAID = "please book a table in the old town"
FILLER = [f"{a}{b}{c}" for a in "bdfgklmnpr" for b in "aeiou" for c in "mnpst"]


@pytest.fixture(scope="module")
def models():
    """Models that are very sure of one sentence."""
    draw = random.Random(0)
    filler = [" ".join(draw.choices(FILLER, k=8)) for _ in range(400)]
    english = arpa_io.train([*filler, *[SAID] * 50])
    chinese = arpa_io.train([*filler, *["请 播 放 古 典 音 乐"] * 50])
    return {"en": english, "zh": chinese, "tiny": arpa_io.train([SAID]), "both": [english, chinese]}


@pytest.mark.parametrize("model", ["en", "zh", "tiny", "both"])
@pytest.mark.parametrize(
    "options", [{}, {"context": "live"}, {"recombine": True}, {"hot_words": ["lisbon"]}]
)
@pytest.mark.parametrize(
    ("heard", "familiar"),
    [
        ("please book a table in Ouagadougou", SAID),
        ("please book a table in the old Chiang Mai town", SAID),
        ("please book 38 table in the old town", SAID),
        ("请播放 Radiohead 音乐", "请播放古典音乐"),
        ("Ouagadougou", ""),
    ],
)
def test_a_lead_of_two_stands(models, model, options, heard, familiar):
    stream = Reranker(models[model], **options).stream()
    for _ in range(5):  # So the context favours the familiar words too.
        stream.best([(familiar, -1.0)])
    assert stream.best([(heard, -1.0), (familiar, -3.0)]).text == heard
    assert stream.best([(familiar, -3.0), (heard, -1.0)]).text == heard


def test_close_calls_go_to_the_model(models):
    reranker, slip = Reranker(models["en"]), SAID.replace("book", "bam")
    assert reranker.best([(slip, -3.0), (SAID, -4.5)]).text == SAID
    assert reranker.best([slip, SAID]).text == SAID
    assert reranker.best([(SAID.replace("old ", "old"), -3.0), (SAID, -3.0)]).text == SAID


@given(seeds)
def test_the_evidence_is_as_documented(models, seed):
    model, draw = models["en"], random.Random(seed)
    words = draw.choices([*SAID.split(), "bam", "quixotic", "zo"], k=draw.randrange(8))
    expected = -5 * math.log1p(sum(len(word) for word in words if word not in model) / 10)
    for at, word in enumerate([*words, "</s>"]):
        if word in model:
            gain = model.log_prob(word, context=("<s>", *words[:at])) - model.log_prob(word)
            size = abs(gain) * math.log(10)
            expected += math.copysign(size / 3 if size < 1.5 else size - 1, gain)
    features = Reranker(model).best([" ".join(words)]).features
    assert features["lm.evidence"] == pytest.approx(expected, abs=1e-4)


def test_an_empty_text_wins_only_by_its_score(models):
    reranker, odd = Reranker(models["en"]), "town Ouagadougou book please old"
    assert reranker.best([(odd, -3.0), ("", -3.01)]).text == odd
    assert reranker.best([odd, "..."]).text == odd
    assert reranker.best([("", -3.0), (odd, -3.01)]).text == ""


def test_a_hot_word_wins_however_familiar_its_rival(models):
    pairs = [(SAID, -1.0), ("please book a table in Ouagadougou", -2.9)]
    assert Reranker(models["en"], hot_words=["ouagadougou"]).best(pairs).rank == 2


@pytest.mark.parametrize(
    "options", [{"word_bonus": 0}, {"lm_weight": 0.15}, {"weights": {"acoustic": 1}}]
)
def test_any_weight_of_the_formula_brings_the_formula(models, options):
    model = models["en"]
    expected = -0.1 + 0.15 * math.log(10) * model.score(SAID)
    for reranker in Reranker(model, **options), Reranker(model).replace(weights={"lm": 0.15}):
        assert reranker.best([(SAID, -0.1)] * 5).total == pytest.approx(expected, abs=1e-4)


def test_default_weights_survive_saving(models, tmp_path):
    reranker, pairs = Reranker(models["en"]), [("bam", -1.0), (SAID, -3.0)]
    reranker.save(tmp_path / "w.json")
    loaded = Reranker.load(tmp_path / "w.json")
    assert loaded.settings == reranker.settings
    assert loaded.rank(pairs)[1].parts == reranker.rank(pairs)[1].parts


KINDS = {
    "means": (lambda score: score / 30, "not-sums"),
    "zeros": (lambda score: 0.0, "not-sums"),
    "confidences": (lambda score: math.exp(score / 30), "probabilities"),
    "costs": (lambda score: -score, "wrong-sign"),
}


def sure_lists(convert, size):
    """Rank 1 is right and far ahead. The model mildly prefers its rivals."""
    texts = [f"{SAID} {SAID} {SAID} {word}" for word in ["Ouagadougou", *FILLER][:size]]
    return [
        NBest(str(n), [Hypothesis(t, convert(-2 - n / 9 - 3 * r)) for r, t in enumerate(texts)])
        for n in range(30)
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_one_list_shows_scores_of_another_kind(models, kind):
    convert, code = KINDS[kind]
    nbest = sure_lists(convert, 5)[0]
    nbest.hypotheses.append(Hypothesis(SAID, -math.inf))
    with pytest.warns(arpa_io.Notice, match=code):
        ranking = Reranker(models["en"], recombine=True).rank(nbest)
    assert (ranking.best.rank, ranking[-1].total) == (1, -math.inf)


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_shows_them_even_in_short_lists(models, kind):
    convert, code = KINDS[kind]
    with pytest.warns(arpa_io.Notice, match=code):
        rankings = Reranker(models["en"]).rank_all(sure_lists(convert, 2))
    assert {ranking.best.rank for ranking in rankings} == {1}


@pytest.mark.filterwarnings("error::arpa_io.Notice")
@pytest.mark.parametrize(
    "scores",
    [
        [-0.1, -0.2],
        [-1, -1, -1],
        [0, -0.1, -0.2, -0.3],
        [310, 309.5, 309],
        [-9, -5, -1],
        [-0.3, -0.1, -0.2],
    ],
)
def test_ordinary_scores_are_left_alone(models, scores):
    ranking = Reranker(models["en"]).rank([(SAID, score) for score in scores])
    assert [ranked.features["acoustic"] for ranked in ranking] == sorted(scores, reverse=True)


@pytest.mark.filterwarnings("error::arpa_io.Notice")
def test_lists_in_no_order_keep_their_scores(models):
    draw = random.Random(0)
    lists = [[(SAID, -draw.random()) for _ in range(6)] for _ in range(80)]
    picks = [ranking.best.hypothesis.score for ranking in Reranker(models["en"]).rank_all(lists)]
    assert picks == [max(score for _, score in pairs) for pairs in lists]


@pytest.mark.parametrize("method", ["expected-error", "line-search"])
def test_tuning_never_rewards_an_unknown_word(models, method):
    """Here the right text often has a rare name, which tempts the weights to reward any."""
    draw, lists = random.Random(0), []
    for number in range(300):
        right, wrong = SAID, SAID.replace(draw.choice(SAID.split()), draw.choice(FILLER))
        if number % 3 == 0:
            wrong = " ".join(draw.choices(FILLER, k=4))
            right = wrong.replace(" ", " q ", 1)
        scored = [Hypothesis(right, draw.gauss(-5, 1)), Hypothesis(wrong, draw.gauss(-6, 1))]
        lists.append(NBest(str(number), sorted(scored, key=lambda h: -h.score), right))
    tuning = rerank.tune(lists, models["en"], method=method)
    assert tuning.helps
    assert max(tuning.weights["lm.unknown"], tuning.weights["lm.unknown_characters"]) <= 0
    for unknown in "x", "subscribe", "x y z", "x" * 60:
        assert tuning.reranker.best([(SAID, -1.0), (f"{SAID} {unknown}", -1.1)]).rank == 1


@pytest.mark.parametrize("name", ["atis", "td3", "ls_clean"])
def test_real_lists_of_other_decoders(data, name):
    model = arpa_io.train(arpa_io.TextFiles([data / "text" / "en-libritts.txt"]))
    lists = list(rerank.read(data / "hyporadise" / f"{name}.json.xz"))
    with arpa_io.errors.holding_notices():
        picks = Reranker(model).rank_all(lists, threads=1)
    assert rerank.evaluate(picks).error_rate <= rerank.evaluate(lists).error_rate + 0.0005


def test_lists_that_may_be_in_reverse_are_refused(models):
    lists = [NBest(n.id, n.hypotheses[::-1]) for n in sure_lists(float, 3)]
    with pytest.raises(arpa_io.InputError, match="worst first"):
        Reranker(models["en"]).rank_all(lists)


@pytest.mark.parametrize("method", ["expected-error", "line-search"])
def test_a_negative_lm_weight_does_not_favour_an_unknown_word(models, method):
    """Here the model's favourite is always wrong, and no word is unknown."""
    draw, lists = random.Random(0), []
    for number in range(200):
        right = SAID.replace(draw.choice(SAID.split()), draw.choice(FILLER))
        hypotheses = [Hypothesis(SAID, draw.gauss(-5, 0.1)), Hypothesis(right, draw.gauss(-6, 0.1))]
        hypotheses.append(Hypothesis(" ".join(draw.choices(FILLER, k=8)), -30.0))
        lists.append(NBest(str(number), hypotheses, right))
    weights = rerank.tune(lists, models["en"], method=method).reranker.weights
    assert weights["lm"] < 0
    unknown_log_prob = models["en"].log_prob("<unk>") * math.log(10)
    assert weights["lm"] * unknown_log_prob + weights["lm.unknown"] < 1e-4


@pytest.mark.parametrize("field", [{"cost": 12}, {"start": 0.5, "confidence": 95}])
def test_whole_numbers_under_another_name_are_reported(field):
    with pytest.warns(arpa_io.Notice, match=f"'{list(field)[-1]}' but no"):
        Reranker().rank_all([{"hypotheses": [{"text": SAID, **field}]}])


def test_recombination_does_not_split_a_sure_lead(models):
    named = "please book Okonkwo a table in the Wroclaw old town"
    pairs = [(named, -1.0), (SAID, -3.1), (named.replace("please", "bam"), -2.5)]
    assert Reranker(models["en"], recombine=True).best(pairs).text == named


def test_one_unsorted_list_of_means_is_reported(models):
    with pytest.warns(arpa_io.Notice, match="not-sums"):
        Reranker(models["en"]).best([(SAID, score) for score in (-0.3, -0.1, -0.2, -0.4, -0.2)])


def test_one_list_with_a_score_under_another_name_is_reported():
    with pytest.warns(arpa_io.Notice, match="avg_logprob"):
        Reranker().best({"hypotheses": [{"text": SAID, "avg_logprob": -0.2}]})


def test_the_restraint_can_be_switched_off_but_needs_a_model_and_scores(train):
    model = train(["come here", "go there"] * 3)
    pairs = [("here come", -5.0), ("come here", -5.1)]
    parts = Reranker(model, weights={"restraint": 0}).best(pairs).parts
    assert parts == Reranker(model).best(pairs).parts | {"restraint": 0}
    with pytest.raises(arpa_io.InputError, match="no model"):
        Reranker(weights={"restraint": 1})
    with pytest.raises(arpa_io.InputError, match="acoustic has none"):
        Reranker(model).with_settings(weights={"restraint": 1.0}).best(pairs)
