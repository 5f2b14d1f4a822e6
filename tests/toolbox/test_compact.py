"""Compact files. models/test_scoring.py runs the tests that every storage shares."""

import struct
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from slow_arpa import SlowModel, random_model, seeds

import arpa_io
from arpa_io import InputError
from arpa_io.formats.quantizing import quantized

DATA = Path(__file__).with_name("data")
SOURCE = DATA / "kenlm" / "en.arpa"
# Never write these again: they pin the format.
EXACT, QUANTIZED = DATA / "version-2.ngram", DATA / "version-2-4-bits.ngram"


def listed(lm, folder):
    lm.save(folder / "listed.arpa")
    return SlowModel.read(folder / "listed.arpa").ngrams


def test_the_version_2_files_open(tmp_path):
    source = SlowModel.read(SOURCE).ngrams
    assert listed(arpa_io.load(EXACT), tmp_path) == source
    for path, tolerance in (EXACT, 1e-6), (QUANTIZED, 0.1):
        lm = arpa_io.load(path)
        for (*context, word), (log_prob, _) in source.items():
            assert lm.log_prob(word, context) == pytest.approx(log_prob, abs=tolerance)


@pytest.mark.parametrize("path", [EXACT, QUANTIZED])
def test_the_documented_layout_is_enough_to_read_a_file(path, tmp_path):
    content = path.read_bytes()
    _, version, order = struct.unpack_from("<8sII", content)
    numbers = struct.unpack_from(f"<{6 * order + 6}Q", content, 16)
    at, arrays = 16 + 8 * len(numbers), []
    for code, length in zip("qiBqqqff" + "qffqq" * (order - 1), numbers[order:-3], strict=True):
        arrays.append(np.frombuffer(content, f"<{code}", length, at := at + -at % 64))
        at += arrays[-1].nbytes

    def sequence(items, count):
        bits, items = int.from_bytes(items.tobytes(), "little"), items.tolist()
        for block, i in (divmod(index, 64) for index in range(count)):
            start = items[block] >> 32
            width, rest = (items[block + 1] >> 32) - start - 2, bits >> 64 * start
            high = [bit for bit in range(128) if rest >> bit & 1][i] - i
            yield items[block] % 2**32 + (high << width | (rest >> 128 + i * width) % 2**width)

    ngrams = [(word,) for word in arrays[2].tobytes().decode().split()]
    found = dict(zip(ngrams, zip(arrays[6], arrays[7], strict=True), strict=True))
    children, pointers = {(): ngrams}, arrays[5]
    for n in range(2, order + 1):
        next_pointers, *tables, records, ranks = arrays[5 * n - 2 : 5 * n + 3]
        starts = list(sequence(pointers, len(ngrams) + 1))
        ranks, bits = list(sequence(ranks, starts[-1] + 1)), int.from_bytes(records, "little")
        for prefix, first, stop in zip(ngrams, starts, starts[1:], strict=False):
            suffixes = (children[prefix[1:]][r - ranks[first]] for r in ranks[first + 1 : stop + 1])
            children[prefix] = [(prefix[0], *suffix) for suffix in suffixes]
        ngrams, pointers = [child for p in ngrams for child in children[p]], next_pointers
        for ngram in ngrams:
            values = []
            for table in tables[: 1 + (n < order)]:
                bits, field = divmod(
                    bits, 2 ** (len(table) - 1).bit_length() if len(table) else 2**32
                )
                values.append(table[field] if len(table) else np.uint32(field).view(np.float32))
            found[ngram] = (*values, 0)[:2]
    expected = listed(arpa_io.load(path), tmp_path)
    assert version == 2
    assert found == {ngram: tuple(map(np.float32, pair)) for ngram, pair in expected.items()}


@given(seeds, st.integers(1, 7))
def test_nothing_is_lost(tmp_path, seed, order):
    (tmp_path / "in.arpa").write_bytes(random_model(seed, order, pruned=0.1)[0].text().encode())
    lm = arpa_io.load(tmp_path / "in.arpa")
    lm.save(path := tmp_path / f"{seed}-{order}.ngram", compact=True)
    assert listed(arpa_io.load(path), tmp_path) == listed(lm, tmp_path)


@pytest.mark.parametrize("blocks", range(1, 17))
def test_the_last_bits_of_a_file_are_read(tmp_path, blocks):
    words = [f"w{n}" for n in range(64 * blocks - 1)]
    ngrams = {(word,): (-2, 0) for word in words} | {(word, word): (-1, 0) for word in words}
    (tmp_path / "in.arpa").write_text(SlowModel(ngrams, 2).text())
    arpa_io.load(tmp_path / "in.arpa").save(tmp_path / "lm.ngram", compact=True)
    lm = arpa_io.load(tmp_path / "lm.ngram")
    assert {lm.log_prob(word, [word]) for word in words} == {-1}


def test_families_that_span_many_blocks(train, tmp_path):
    rng = np.random.default_rng(0)
    texts = [" ".join(map("w{}".format, rng.zipf(1.2, 12) % 9000)) for _ in range(8000)]
    lm = train(texts[:6000], order=4)
    lm.save(tmp_path / "exact.ngram", compact=True)
    lm.save(tmp_path / "rounded.ngram", bits=8)
    exact, rounded = (arpa_io.load(tmp_path / f"{name}.ngram") for name in ("exact", "rounded"))
    assert exact.score_batch(texts).tolist() == lm.score_batch(texts).tolist()
    for *context, word in map(str.split, texts[::4]):
        assert exact.log_prob(word, context) == lm.log_prob(word, context)
    assert rounded.perplexity(texts) == pytest.approx(lm.perplexity(texts), rel=2e-3)
    assert rounded.nbytes < exact.nbytes < lm.nbytes / 2


@given(seeds, st.sampled_from([16, 256]))
def test_quantising_beats_bins_of_equal_size_and_keeps_special_values(seed, size):
    ordinary = -np.random.default_rng(seed).gamma(3, size=20 * size).astype(np.float32)
    special = np.array([0.0, -0.0, -99, -np.inf], np.float32)
    rounded = quantized(np.append(special, ordinary), size)
    assert rounded[:4].tobytes() == special.tobytes()
    assert len(set(rounded.view(np.uint32))) <= size
    assert ((rounded[4:] - ordinary) ** 2).mean() < np.sort(ordinary).reshape(size, -1).var(
        1
    ).mean()


def test_quantising_keeps_a_zero_that_rescaling_has_moved():
    values = np.linspace(-98.9, -98.1, 50).tolist() + np.linspace(-5, -1, 1000).tolist()
    rounded = quantized(np.array(values, np.float32), 16)
    assert set(rounded[:50]) == {-99}
    assert len(set(rounded[50:])) == 15


def test_the_command_writes_both_kinds(cli, tmp_path):
    for path, options in (EXACT, ["--compact"]), (QUANTIZED, ["--bits", 4]):
        cli("lm", "convert", SOURCE, tmp_path / path.name, *options)
        assert (tmp_path / path.name).stat().st_size == path.stat().st_size
    assert "no faults" in cli("lm", "check", EXACT).stdout


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("lm.arpa", {"compact": True}, "End the name in .ngram"),
        ("lm.arpa", {"bits": 8}, "End the name in .ngram"),
        ("lm.ngram", {"bits": 0}, "4 to 16"),
        ("lm.ngram", {"bits": 17}, "4 to 16"),
    ],
)
def test_impossible_requests_are_refused(tmp_path, name, options, message):
    with pytest.raises(InputError, match=message):
        arpa_io.load(EXACT).save(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_too_many_words_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("arpa_io.formats.compact.MAX_COMPACT_WORDS", 10)
    with pytest.raises(InputError, match="more than 10 words"):
        arpa_io.load(EXACT).save(tmp_path / "lm.ngram", compact=True)
