import bz2
import gzip
import lzma
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from slow_arpa import random_model

import arpa_io
from arpa_io import Fault, InputError, Notice

CLEAN = """\\data\\
ngram 1=5
ngram 2=3
ngram 3=1

\\1-grams:
-2\t<unk>\t0
-99\t<s>\t-0.5
-1\t</s>\t0
-0.5\t好\t-0.25
-0.75\tb\t-0.125

\\2-grams:
-0.25\t<s> 好\t-1
-0.125\t好 b\t-2
0\tb </s>\t0

\\3-grams:
-0.0625\t<s> 好 b

\\end\\
"""
SENTENCES = ["好 b", "b 好", "好 x b", ""]
SCORES = [-2.3125, -3.125, -4.25, -1.5]


def load(folder, content, **options):
    path = folder / "model.arpa"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    repairs = []
    return arpa_io.load(path, on_repair=repairs.append, **options), repairs


@pytest.mark.parametrize(
    ("old", "new", "repair"),
    [
        ("", "", None),
        ("\n", "\r\n", None),
        ("\\data\\", "\ufeff\\data\\", None),
        ("\\data\\", "# comment\n\n\\data\\", None),
        ("\\end\\\n", "\\end\\", None),
        ("ngram 1=5", "ngram  1 =    5", None),
        ("-0.25\t<s>", "-2.5E-01\t<s>", None),
        ("-1\t</s>\t0\n", "\n-1.\t</s>\n\n", None),
        ("<unk>", "<UNK>", None),
        ("\\data\\", "My model: \\data\\ follows\n\\data\\", (1, Fault.PREAMBLE)),
        ("\\end\\\n", "\\end\\\n\nmore\n", (23, Fault.TEXT_AFTER_END)),
        ("3=1\n\n", "3=1\n", (5, Fault.NO_BLANK_LINE)),
        ("-0.125\t好 b\t", "-0.125 好  b ", (15, Fault.SPACES)),
        ("<s> 好 b\n", "<s> 好 b\t\n", (19, Fault.TRAILING_BLANK)),
        ("0\tb </s>", "2e-7\tb </s>", (16, Fault.POSITIVE_LOG_PROB)),
        ("<s> 好 b\n", "<s> 好 b\t-0.3\n", (19, Fault.TOP_ORDER_BACKOFF)),
        ("<s> 好 b\n", "<s> 好 b\n-3\t<s> 好 b\n", (20, Fault.DUPLICATE)),
        ("\tb\t-0.125\n", "\tb\t-0.125\n-3\tb\n", (12, Fault.DUPLICATE)),
        ("-2\t<unk>\t0\n", "-7\t<unk>\t-1\n-2\t<unk>\t0\n", (8, Fault.DUPLICATE)),
        ("</s>\t0\n\n\\3", "</s>\t-inf\n\n\\3", (16, Fault.INFINITE_BACKOFF)),
        ("2=3", "2=99999999999999", (3, Fault.WRONG_COUNT)),
        ("2=3", "2=1", (3, Fault.WRONG_COUNT)),
    ],
)
def test_files_in_the_wild_score_like_the_clean_one(tmp_path, old, new, repair):
    lm, repairs = load(tmp_path, CLEAN.replace(old, new))
    assert lm.score_batch(SENTENCES).tolist() == SCORES
    assert repairs[:1] == ([repair] if repair else [])


@pytest.mark.parametrize(
    ("lost", "repair", "word", "context", "log_prob"),
    [
        ("-2\t<unk>\t0\n", (11, Fault.NO_UNK), "x", [], -100),
        ("-99\t<s>\t-0.5\n", (11, Fault.NO_BOS), "b", ["<s>"], -0.75),
        ("-1\t</s>\t0\n", (11, Fault.NO_EOS), "</s>", [], -2),
        ("-0.75\tb\t-0.125\n", (14, Fault.MISSING_WORD), "b", [], -2),
        ("-0.25\t<s> 好\t-1\n", (18, Fault.MISSING_PREFIX), "好", ["<s>"], -1),
        ("-0.125\t好 b\t-2\n", (18, Fault.MISSING_SUFFIX), "b", ["好"], -1),
    ],
)
def test_what_is_missing_is_filled_in(tmp_path, lost, repair, word, context, log_prob):
    lm, repairs = load(tmp_path, CLEAN.replace(lost, ""))
    assert repairs[0] == repair
    assert lm.log_prob(word, context) == log_prob
    assert lm.log_prob("b", ["<s>", "好"]) == -0.0625
    assert lm.counts == (5, 3, 1)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_htks_marks_begin_and_end_sentences(tmp_path, monkeypatch, ending):
    monkeypatch.setattr("arpa_io.formats.arpa.reader._BLOCK_BYTES", 20)
    htk = CLEAN.replace("<s>", "!ENTER").replace("</s>\t0", "!EXIT").replace("\n", ending)
    lm, repairs = load(tmp_path, htk)
    assert lm.score_batch(SENTENCES).tolist() == SCORES
    assert list(lm.vocabulary) == ["<unk>", "<s>", "</s>", "好", "b"]
    assert repairs == [(8, Fault.HTK_MARK), (9, Fault.HTK_MARK)]


@pytest.mark.parametrize(
    ("start", "word"), [("<s>", "!ENTER"), ("!ENTER", "!ENTERS"), ("!ENTER", "x!ENTER")]
)
def test_a_word_that_only_looks_like_htks_mark_stays_a_word(tmp_path, start, word):
    lm, _ = load(tmp_path, CLEAN.replace("<s>", start).replace("好", word))
    assert lm.score_batch([text.replace("好", word) for text in SENTENCES]).tolist() == SCORES


def test_an_empty_top_order_keeps_the_back_offs_below(tmp_path):
    lm, _ = load(tmp_path, CLEAN.replace("3=1", "3=0").replace("-0.0625\t<s> 好 b\n", ""))
    assert (lm.order, lm.log_prob("b", ["<s>", "好"])) == (3, -1.125)


def test_a_wrong_count_is_reported(tmp_path):
    load(tmp_path, CLEAN.replace("2=3", "2=4"))
    with pytest.warns(Notice, match=r"model.arpa:3: the header counts 4 n-grams, but 3 follow"):
        arpa_io.load(tmp_path / "model.arpa")


@pytest.mark.parametrize(
    ("content", "line", "message"),
    [
        ("", 1, "it is empty"),
        ("are you ok\n", 1, "not an ARPA file"),
        (CLEAN.replace("\n", "\r"), 1, "end in CR alone"),
        ("iARPA\n" + CLEAN, 1, "compile-lm"),
        (CLEAN[: CLEAN.index("\\3-grams")], 17, "cut short"),
        (CLEAN[: CLEAN.index(" b\t-2")], 15, "cut short"),
        (CLEAN.replace("\\end\\\n", ""), 20, "cut short"),
        (CLEAN.replace("-0.125\t好", "nan\t好"), 15, "NaN"),
        (CLEAN.replace("b\t-2", "b\tNaN"), 15, "NaN"),
        (CLEAN.replace("-0.125\t好", "-0,125\t好"), 15, "-0,125"),
        (CLEAN.replace("-0.125\t好", "0.75\t好"), 15, "at most 0"),
        (CLEAN.replace("ngram 2=3\n", ""), 3, "expected ngram 2=COUNT"),
        (CLEAN.replace("ngram 3=1\n", ""), 17, "expected \\end\\"),
        ("\\data\\\n" + "".join(f"ngram {n}=1\n" for n in range(1, 99)), 66, "limit of 64"),
        (CLEAN.replace("好 b\t-2", "x" * 3_000_000), 15, "longer than the limit"),
        (CLEAN.encode("gbk"), 10, "encoding="),
        (CLEAN.encode("utf-16"), 1, "encoding="),
        (gzip.compress(CLEAN.encode())[:-20], 1, "cut short"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_errors_give_file_line_and_remedy(tmp_path, content, line, message):
    with pytest.raises(InputError) as caught:
        load(tmp_path, content)
    assert f"model.arpa:{line}: " in str(caught.value)
    assert message in str(caught.value)


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_other_encodings(tmp_path, encoding):
    lm, _ = load(tmp_path, CLEAN.encode(encoding), encoding=encoding)
    assert lm.score_batch(SENTENCES).tolist() == SCORES


@pytest.mark.parametrize("compress", [bytes, gzip.compress, lzma.compress, bz2.compress])
def test_compressed_files_and_pipes(tmp_path, compress):
    content = compress(CLEAN.encode())
    assert load(tmp_path, content)[0].score_batch(SENTENCES).tolist() == SCORES
    program = "import arpa_io; print(arpa_io.load('-').score(''))"
    assert float(subprocess.check_output([sys.executable, "-c", program], input=content)) == -1.5


@pytest.mark.parametrize("threads", [1, 3])
def test_block_boundaries_change_nothing(tmp_path, monkeypatch, threads):
    slow, sentences = random_model(1, 5, pruned=0.2)
    whole, repairs = load(tmp_path, slow.text())
    monkeypatch.setattr("arpa_io.formats.arpa.reader._BLOCK_BYTES", 37)
    pieces, same_repairs = load(tmp_path, slow.text(), threads=threads)
    texts = list(map(" ".join, sentences))
    assert pieces.score_batch(texts).tolist() == whole.score_batch(texts).tolist()
    assert set(repairs) == set(same_repairs) != set()


@given(st.floats(-1e30, 0), st.sampled_from(["{!r}", "{:e}", "{:.30f}", "{:.3E}", "{:+g}"]))
def test_numbers_are_read_as_python_reads_them(tmp_path, value, style):
    spelled = style.format(value)
    lm, _ = load(tmp_path, CLEAN.replace("-0.75", spelled))
    assert lm.log_prob("b") == np.float32(float(spelled))


@given(st.from_regex(r"-[0-9](\.[0-9]{0,16})?", fullmatch=True))
def test_short_decimals_of_every_length_are_read_as_python_reads_them(tmp_path, spelled):
    lm, _ = load(tmp_path, CLEAN.replace("-0.0625", spelled))
    assert lm.log_prob("b", ["<s>", "好"]) == np.float32(float(spelled))


@pytest.mark.parametrize("stray", ["/", ":", "é", "-"])
def test_a_stray_character_anywhere_in_a_number_is_refused(tmp_path, stray):
    number = "-0.12345678901234"
    for at in range(1, len(number) + 1):
        with pytest.raises(InputError, match=r"arpa:19: expected a log probability"):
            load(tmp_path, CLEAN.replace("-0.0625", number[:at] + stray + number[at + 1 :]))


def test_long_sections_and_long_lines_keep_their_values_and_line_numbers(tmp_path):
    words = [f"w{number}" for number in range(150)] + ["long" * 20_000]
    pairs = [f"{first} {second}" for first in words[:-1] for second in words[:-1]]
    pairs.insert(9000, f"w7 {words[-1]}")
    lines = ["\\data\\", "ngram 1=154", f"ngram 2={len(pairs)}", "", "\\1-grams:"]
    lines += [f"-1\t{word}" for word in ["<unk>", "<s>", "</s>", *words]]
    lines += ["\\2-grams:", *(f"-{n / 1024}\t{pair}" for n, pair in enumerate(pairs)), "\\end\\"]
    lines[5000:5000] = [""] * 40_000
    spaced = range(46_000, len(lines) - 1, 997)
    for at in spaced:
        lines[at] = lines[at].replace("\t", " ")
    lm, repairs = load(tmp_path, "\n".join(lines))
    assert repairs == [(at + 1, Fault.SPACES) for at in spaced]
    scores = lm.score_batch(pairs, bos=False, eos=False)
    assert scores.tolist() == [-1 - n / 1024 for n in range(len(pairs))]


def test_every_real_model_loads(data):
    for path in (data / "arpa").iterdir():
        if path.name.startswith("NOT-ARPA"):
            with pytest.raises(InputError, match="not an ARPA file"):
                arpa_io.load(path)
        else:
            lm = arpa_io.load(path, on_repair=lambda _: None)
            assert -200 < lm.score(lm.vocabulary[-1]) < 0, path


def test_damaged_files_never_crash_a_kernel(tmp_path):
    script = Path(__file__).with_name("fuzz_arpa.py")
    environment = os.environ | {"PYTHONPATH": str(script.parent.parent)}
    output = subprocess.check_output(
        [sys.executable, script, tmp_path, "400"], env=environment, timeout=600
    )
    loaded, refused = map(int, output.split())
    assert min(loaded, refused) > 20
