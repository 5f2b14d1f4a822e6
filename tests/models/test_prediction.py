"""Predicting, sampling and segmenting."""

from collections import Counter

import numpy as np
import pytest

import arpa_io


def test_predictions_are_the_best_of_all_words(english_arpa):
    model = arpa_io.load(english_arpa)
    for context in [], ["<s>"], ["<s>", "the"], ["qqq"], ["a", "b", "c", "of", "the"]:
        scores = {word: model.log_prob(word, context) for word in model.vocabulary[2:]}
        assert model.predict(context, top=7) == sorted(scores.items(), key=lambda p: -p[1])[:7]
    assert len(model.predict(top=10**9)) == len(model.vocabulary) - 2


def test_sentences_are_drawn_as_often_as_the_model_says(train):
    model, random = train(["a b", "a b", "a", "b a b"], order=2), np.random.default_rng(0)
    drawn = Counter(model.sample(seed=random) for _ in range(3000))
    for sentence, count in drawn.most_common(3):
        words, chance = ["<s>", *sentence.split(), "</s>"], 1.0
        for i in range(1, len(words)):
            known = 1 - 10 ** model.log_prob("<unk>", words[:i])
            chance *= 10 ** model.log_prob(words[i], words[:i]) / known
        assert count / 3000 == pytest.approx(chance, abs=0.025)
    assert model.sample(seed=1) == model.sample(seed=1)


def test_a_model_that_sums_to_less_than_one_is_sampled_in_proportion(tmp_path):
    entries = "-0.5\t<unk>\n-99\t<s>\n-1\t</s>\n-1\ta\n-0.699\tb\n"
    path = tmp_path / "short.arpa"
    path.write_text(f"\\data\\\nngram 1=5\n\n\\1-grams:\n{entries}\n\\end\\\n")
    model, random = arpa_io.load(path), np.random.default_rng(0)
    drawn = Counter(model.sample(seed=random, longest=1) for _ in range(4000))
    assert drawn == pytest.approx({"": 1000, "a": 1000, "b": 2000}, abs=100)


def test_a_long_text_is_segmented_as_its_lines_are(train, cli, tmp_path):
    model = train(["我 喜欢 喝 奶茶", "我 喝 茶", "他 喜欢 奶茶"], tokens="word")
    model.save(path := tmp_path / "zh.arpa")
    random, pieces = np.random.default_rng(0), ["我", "喜欢", "喝", "奶", "茶", " ok "]
    lines = ["".join(random.choice(pieces, size)) for size in [*range(200), 9000, 3]]
    lines[100:100] = ["plain text"] * 2000
    output = cli("lm", "segment", path, "-", "--threads", 2, input="\n".join(lines)).stdout
    assert output.splitlines() == [" ".join(model.segment(line)) for line in lines]


def test_segmenting_and_the_commands(train, cli, tmp_path):
    model = train(["我 喜欢 喝 奶茶", "我 喝 茶", "他 喜欢 奶茶"], tokens="word")
    assert model.segment("我喜欢喝 ice tea和奶茶") == [
        "我",
        "喜欢",
        "喝",
        "ice",
        "tea",
        "和",
        "奶茶",
    ]
    model.save(path := tmp_path / "zh.arpa")
    assert cli("lm", "segment", path, "-", input="他喝奶茶\n\n我\n").stdout == "他 喝 奶茶\n\n我\n"
    assert cli("lm", "predict", path, "他", "--top", 1).stdout.startswith("喜欢\t")
    drawn = cli("lm", "sample", path, "-n", 2, "--seed", 3).stdout.splitlines()
    assert (len(drawn), drawn[0]) == (2, model.sample(seed=3))
