import json
import math

import pytest

import arpa_io
from arpa_io.training import train

TEXT = ["the cat sat", "the dog sat down", "a cat", "the cat sat down"]


@pytest.fixture
def model(tmp_path):
    train(TEXT).save(tmp_path / "lm.arpa")
    return tmp_path / "lm.arpa"


@pytest.mark.parametrize("name", ["lm.arpa", "lm.arpa.gz", "lm.ngram"])
def test_train_writes_what_the_api_gives(cli, tmp_path, name):
    (tmp_path / "words").write_text("THE dh ah\nCAT k ae t\nSAT s ae t\n")
    options = ["--order", 4, "--smoothing", "katz", "--prune", "0,0,1", "--case", "upper"]
    options += ["--vocabulary", tmp_path / "words", "-o", tmp_path / name]
    cli("lm", "train", "-", *options, input="\n".join(TEXT))
    words = ["the", "cat", "sat"]
    expected = train(TEXT, order=4, smoothing="katz", prune=[0, 0, 1], vocabulary=words)
    scores = arpa_io.load(tmp_path / name).score_batch(map(str.upper, TEXT))
    assert scores.tolist() == expected.score_batch(TEXT).tolist()


def test_train_spares_its_inputs_and_an_earlier_model(cli, model, tmp_path):
    before = model.read_bytes()
    result = cli("lm", "train", "-", "--like", model, "-o", model, input="a", status=1)
    assert "also an input" in result.stderr
    assert "no words" in cli("lm", "train", "-", "-o", model, input="\n", status=1).stderr
    assert "ARPA model" in cli("lm", "train", model, "-o", tmp_path / "new", status=1).stderr
    assert model.read_bytes() == before


def test_score_gives_kenlms_figures(cli, kenlm, model):
    sentences = ["the cat sat down", "", "a big dog"]
    output = cli("lm", "score", model, "--json", "--words", input="\n".join(sentences)).stdout
    *records, totals = map(json.loads, output.splitlines())
    expected = [list(kenlm.Model(str(model)).full_scores(sentence)) for sentence in sentences]
    for record, words in zip(records, expected, strict=True):
        assert record["log_prob"] == pytest.approx(sum(word[0] for word in words), abs=1e-5)
        ours = [(word["ngram_length"], word["is_unknown"]) for word in record["words"]]
        assert ours == [word[1:] for word in words]
    everything = [word for words in expected for word in words]
    known = [log_prob for log_prob, _, is_unknown in everything if not is_unknown]
    assert totals["perplexity"] == pytest.approx(10 ** (-sum(w[0] for w in everything) / 10))
    assert totals["known_perplexity"] == pytest.approx(10 ** (-sum(known) / 9))
    assert totals["unknown_rate"] == 1 / 7


def test_a_zero_probability_makes_the_perplexity_infinite(cli, kenlm, tmp_path):
    path = tmp_path / "mle.arpa"
    cli("lm", "train", "-", "--smoothing", "mle", "--order", 2, "-o", path, input="a b\na c\n")
    lm = arpa_io.load(path)
    assert lm.perplexity("a b") == pytest.approx(2 ** (1 / 3))
    # One unseen pair is enough, however much other text there is.
    unseen = lm.score_text(["a b"] * 5000 + ["a a b"])
    assert (unseen.perplexity, unseen.known_perplexity) == (math.inf, math.inf)
    unknown = lm.score_text(["a zebra"])
    assert (unknown.perplexity, unknown.known_perplexity) == (math.inf, pytest.approx(3**0.5))
    assert lm.score("b a") == pytest.approx(kenlm.Model(str(path)).score("b a"))

    result = cli("lm", "score", path, input="b a\n")
    assert [line.split()[-1] for line in result.stdout.splitlines()[:2]] == ["inf", "inf"]
    assert "zero to 3 of" in result.stderr
    totals = json.loads(cli("lm", "score", path, "--json", input="b a\n").stdout)
    assert (totals["perplexity"], totals["known_perplexity"]) == ("inf", "inf")
    assert totals["log_prob"] == pytest.approx(lm.score("b a"))


@pytest.mark.parametrize("unknown_entry", ["-99\t<unk>\n", "-inf\t<unk>\n", ""])
def test_a_back_off_weight_does_not_make_zero_a_probability(tmp_path, unknown_entry):
    unigrams = f"{unknown_entry}-99\t<s>\t0.4\n-0.3\t</s>\n-0.3\ta\n"
    header = f"\\data\\\nngram 1={len(unigrams.splitlines())}\nngram 2=1\n"
    path = tmp_path / "closed.arpa"
    path.write_text(f"{header}\n\\1-grams:\n{unigrams}\n\\2-grams:\n-1\t<s> a\n\n\\end\\\n")
    score = arpa_io.load(path).score_text(["zebra"])
    assert (score.perplexity, score.known_perplexity) == (math.inf, pytest.approx(10**0.3))


def test_words_that_no_model_allows_have_no_say_in_fitted_weights():
    texts = ["a b", "a b", "b c"], ["a c", "c a"]
    models = [arpa_io.train(text, order=2, smoothing="mle") for text in texts]
    held_out = ["a b", "a c"]
    # After "a", both models know "a" and rule it out.
    weights = arpa_io.fit_weights(models, [*held_out, "a a b"])
    assert arpa_io.fit_weights(models, [*held_out, "a " * 50 + "b"]) == pytest.approx(weights)


def test_score_says_when_the_model_spells_differently(cli, model):
    assert "lacks 100%" in cli("lm", "score", model, input="THE CAT\n").stderr
    result = cli("lm", "score", model, "--case", "lower", "--sentences", input="<s> THE CAT </s>")
    assert result.stdout.startswith(f"{arpa_io.load(model).score('the cat'):.5f}"[:6])
    assert "\tthe cat\n" in result.stdout
    assert "lacks" not in result.stderr
    assert "empty" in cli("lm", "score", model, input="", status=1).stderr


def test_score_finds_the_sentences_that_training_does(cli, model):
    text = " <s> a cat </s> <s> the cat </s> \n<s> </s>\n\nthe dog</s>\n"
    output = cli("lm", "score", model, "--json", "--sentences", input=text).stdout
    texts = [json.loads(line)["text"] for line in output.splitlines()[:-1]]
    assert texts == ["a cat", "the cat", "", "", "the dog"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("-o 5", 2, "--order 5"),
        ("-o 5 -o new.arpa", 2, "--order 5"),
        ("--prune 0 0 1 -o new.arpa", 2, "--prune 0,0,1"),
        ("-o new.BIN", 1, ".ngram"),
    ],
)
def test_lmplz_habits_are_answered(cli, tmp_path, arguments, status, message):
    result = cli("lm", "train", "-", *arguments.split(), input="a b", cwd=tmp_path, status=status)
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["lm.bin", "lm.binary", "lm.klm", "lm.trie", "lm.bin.gz"])
def test_text_is_never_saved_under_a_binary_name(tmp_path, name):
    with pytest.raises(arpa_io.InputError, match=r"\.ngram"):
        train(TEXT).save(tmp_path / name)


def test_a_binary_model_is_no_corpus(tmp_path):
    train(TEXT).save(tmp_path / "lm.ngram")
    with pytest.raises(arpa_io.InputError, match="a binary model, not text"):
        train(arpa_io.TextFiles([tmp_path / "lm.ngram"]))


def test_prose_is_scored_as_it_was_trained_on(cli, tmp_path):
    (text := tmp_path / "prose.txt").write_text("Take 5 mg. daily. Rest!\n\n* * *\n", "utf-8")
    cli("lm", "train", text, "--prose", "-o", model := tmp_path / "lm.arpa")
    totals = json.loads(cli("lm", "score", model, text, "--prose", "--json").stdout)
    assert (totals["sentences"], totals["words"], totals["unknown_words"]) == (2, 5, 0)
