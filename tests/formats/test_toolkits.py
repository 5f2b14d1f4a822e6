"""Each toolkit's files, with the expected scores worked out by hand from its own formula."""

import gzip
import re
import shutil
import subprocess
from math import inf
from pathlib import Path

import pytest

from arpa_io.errors import InputError, Notice
from rerank.formats import read
from rerank.formats.transcripts import read_transcripts
from rerank.lists.nbest import Hypothesis as H
from rerank.lists.nbest import NBest, TimedWord


def scores(nbest, name=None):
    found = [h.scores[name] if name else h.score for h in nbest.hypotheses]
    return pytest.approx(found, rel=1e-6)


def texts(nbest):
    return [h.text for h in nbest.hypotheses]


def winner(nbest):
    return max(nbest.hypotheses, key=lambda h: h.score).text


def test_espnet_takes_each_job_and_not_the_merged_best(save, tmp_path):
    save("a FEED CATS\nb\nc YES\n", "1best_recog/text")
    for job, rank, text, score in [
        (2, 1, "a FEED CATS\nb \n", "b 0.0\na tensor(-4.8125)\n"),
        (2, 2, "a FEED CUTS\n", "a tensor(-5., device='cuda:0')\n"),
        (2, 10, "a FEET\n", "a tensor(-inf)\n"),
        (10, 1, "c YES\n", "c -1e-2\n"),
    ]:
        save(text, f"logdir/output.{job}/{rank}best_recog/text")
        last = save(score, f"logdir/output.{job}/{rank}best_recog/score")
    assert list(read(tmp_path)) == [
        NBest("a", [H("FEED CATS", -4.8125), H("FEED CUTS", -5), H("FEET", -inf)]),
        NBest("b", [H("", 0)]),
        NBest("c", [H("YES", -0.01)]),
    ]
    last.write_text("")
    with pytest.raises(InputError, match="only one of text and score has 'c'"):
        list(read(tmp_path))


def test_real_espnet_folders_equal_their_table(data):
    folder = data / "librispeech"
    found = sorted(read(folder / "dev_clean.espnet"), key=lambda nbest: nbest.id)
    assert found == sorted(read(folder / "dev_clean.nbest.tsv"), key=lambda nbest: nbest.id)


@pytest.fixture
def kaldi(save):
    return {
        "lm_cost": save("call-07-1 13.25\ncall-07-2 16\ncall-07-10 1\n", "lm"),
        "ac_cost": save("call-07-10 inf\ncall-07-2 415.25\ncall-07-1 430.75\n", "ac"),
        "symbols": save("<eps> 0\nfeed 4\ncats 9\ncuts 11\n", "words.txt"),
    }


WORDS = "call-07-1 4 9 \ncall-07-10 \ncall-07-2 4 0 11 \n"


def test_kaldi_scales_the_acoustic_cost(lists, kaldi):
    [nbest] = lists(WORDS, **kaldi)
    assert (nbest.id, texts(nbest)) == ("call-07", ["feed cats", "feed cuts", ""])
    assert scores(nbest) == [-13.25 - 43.075, -16 - 41.525, -inf]
    assert scores(nbest, "first_pass_lm") == [-13.25, -16, -1]
    assert winner(nbest) == "feed cats"
    assert winner(*lists(WORDS, **kaldi, acoustic_scale=1)) == "feed cuts"  # 431.25 against 444.


def test_kaldi_jobs_are_read_in_step_with_their_costs(save):
    keys = [[f"job{job}-utterance{n // 10}-{n % 10}" for n in range(50_000)] for job in (0, 1)]
    words = [save("".join(f"{key} a b c d\n" for key in k), f"w{j}") for j, k in enumerate(keys)]
    costs = [
        save("".join(f"{key} {n}\n" for n, key in enumerate(k)), f"c{j}")
        for j, k in enumerate(keys)
    ]
    found = read(words, ac_cost=costs, lm_cost=costs, acoustic_scale=1)
    assert [h.score for n in found for h in n.hypotheses] == [*range(0, -100_000, -2)] * 2


def test_kaldi_roles_are_never_guessed(lists, kaldi):
    with pytest.raises(InputError, match=r"--ac-cost.*--format: jsonl, tsv"):
        lists(WORDS)
    with pytest.raises(InputError, match="both --ac-cost and --lm-cost"):
        lists(WORDS, ac_cost=kaldi["ac_cost"])
    with pytest.raises(InputError, match=":4: --ac-cost has no cost for 'b-1'"):
        lists(WORDS + "b-1 4\n", **kaldi)
    with pytest.raises(InputError, match="no id '5'"):
        lists("call-07-1 5\n", **kaldi)
    with pytest.warns(Notice, match="--symbols"):
        assert lists(WORDS, format="kaldi") == [NBest("call-07", [H("4 9"), H("4 0 11"), H("")])]


def test_a_binary_archive_of_words_gets_the_way_to_write_text(lists):
    with pytest.raises(InputError, match="ark,t:"):
        lists(b"call-07-1 \0B\x04\x02\0\0\0")


def test_nemo_table(lists, save):
    lines = '{"audio_filepath": "x/a.wav", "text": "null"}\n{"audio_filepath": "y/a.wav"}\n'
    manifest = save(lines, "manifest")
    beams = '\t-3\nnull\t-2.75\n"yes\t-1\nno\t-2\n'
    assert lists(beams, manifest=manifest) == [
        NBest("x/a.wav", [H("", -3), H("null", -2.75)], "null", audio="x/a.wav"),
        NBest("y/a.wav", [H('"yes', -1), H("no", -2)], audio="y/a.wav"),
    ]
    with pytest.raises(InputError, match="--manifest"):
        lists(beams)
    with pytest.raises(InputError, match="4 lines are not 3 for each"):
        lists(beams, manifest=manifest, beam_size=3)
    with pytest.raises(InputError, match="5 lines are not 2 for each"):
        next(read(save(beams + "more\t-4\n"), manifest=manifest))


def test_nemo_beams_field(lists):
    beams = '"beams": [["x", -3], ["y", -Infinity]]'
    line = f'{{"audio_filepath": "a b.wav", "offset": 1.5, "duration": 2.1, {beams}}}'
    hypotheses, times = [H("x", -3), H("y", -inf)], {"start": 1.5, "end": 3.6}
    assert lists(line) == [NBest("a_b-1.500", hypotheses, None, "a_b", "a b.wav", times)]


def test_srilm_three_columns(lists):
    content = "-200 -7 2 <s> feed -pau- cats </s>\n-195 -8 2 feed cuts\n-300 -1 0\n"
    [nbest] = lists(gzip.compress(content.encode()), "u1.score.gz")
    assert (nbest.id, texts(nbest)) == ("u1", ["feed cats", "feed cuts", ""])
    assert scores(nbest) == [total * 2.302585 for total in (-256, -259, -308)]
    assert scores(nbest, "first_pass_lm") == [lm * 2.302585 for lm in (-7, -8, -1)]
    assert winner(nbest) == "feed cats"
    assert winner(*lists(content, srilm_lm_weight=1)) == "feed cuts"  # -203 against -207.


def test_srilm_bytelogs_in_a_folder(save, tmp_path):
    save("", "a")
    save("NBestList1.0\n(-1000) feed cats\n(-900.5) feed cuts\n", "b")
    save(
        "NBestList2.0\n(-1000) feed ( st: 0.10 et: 0.42 g: -60 a: -800 ) "
        "f ( st: 0.10 et: 0.20 g: -5 a: -300 ) k-0 ( st: 0.43 et: 0.5 g: -5 a: -9 ) "
        "cats ( st: 0.43 et: 0.90 g: -40 a: -100 )\n",
        "c",
    )
    a, b, c = read(tmp_path)
    assert a == NBest("a", [])
    assert (scores(b), winner(b)) == ([-102.39488, -92.20659], "feed cuts")
    assert (texts(c), scores(c)) == (["feed cats"], [-102.39488])
    assert scores(c, "first_pass_lm") == [-10.239488 / 8]  # g: is weighted already.
    assert c.hypotheses[0].timed_words == [
        TimedWord("feed", 0.1, 0.42),
        TimedWord("cats", 0.43, 0.9),
    ]


def test_srilm_keeps_a_word_that_starts_as_the_last_one_ends(lists):
    spans = [("go", 0, 1), ("@reject@", 1, 2), ("on", 2, 3)]
    words = " ".join(f"{w} ( st: {start} et: {end} g: -8 a: -1 )" for w, start, end in spans)
    assert texts(*lists(f"NBestList2.0\n(-27) {words}\n")) == ["go on"]


def test_srilm_ids_may_hold_dots(save, tmp_path):
    for name in ("sw.01.gz", "sw.02", "sw.A.gz", "sw.B.score.gz"):
        save(gzip.compress(b"-9 -1 2 go @reject@\n"), name)
    found = [(nbest.id, *texts(nbest)) for nbest in read(tmp_path)]
    assert found == [(id, "go") for id in ("sw.01", "sw.02", "sw.A", "sw.B")]


@pytest.mark.parametrize("sparse", [{}, {"rare": 1}])
def test_moses(lists, sparse):
    content = (
        "0 ||| feed cats ||| LM0= -14.5 TM0= -1.5 -2.25 ||| -6.125 ||| 0-0 1-1\n"
        f"0 |||  ||| LM0= -2 TM0= 0 0 {'rare= 1' if sparse else ''} ||| -9\n"
        "1 ||| yes ||| lm: -1 TM0= -2 -3 ||| -4\n"
    )
    first = [
        H("feed cats", -6.125, {"first_pass_lm": -14.5, "TM0": -1.5, "TM0_2": -2.25}),
        H("", -9, {"first_pass_lm": -2, "TM0": 0, "TM0_2": 0} | sparse),
    ]
    second = [H("yes", -4, {"first_pass_lm": -1, "TM0": -2, "TM0_2": -3})]
    assert lists(content) == [NBest("0", first), NBest("1", second)]
    assert lists(content.replace("lm:", "LM0=")) == lists(content)


def test_wenet(lists):
    content = "wav a\nwav b\ncandidate -2.375 feed cats\ncandidate -1.5 喂猫\n"
    assert lists(content) == [NBest("a", []), NBest("b", [H("feed cats", -2.375), H("喂猫", -1.5)])]
    assert lists("wav a\ncandidate -1 x") == [NBest("a", [H("x", -1)])]
    with pytest.raises(InputError, match=":4: 'nan' is not a score"):
        lists(content.replace("-1.5", "nan"))
    with pytest.raises(InputError, match=":2: the id 'a' comes twice"):
        lists(content.replace("wav b", "wav a"))


@pytest.mark.parametrize("key", ["u", "12", "-1", "u-", "u-1x", "u_1", "好-²"])
def test_a_kaldi_key_ends_in_a_rank(lists, key):
    for content, line in (f"{key} a\nv-1 b\n", 1), (f"好-7-10 a\n{key} b\n", 2):
        with pytest.raises(InputError, match=f":{line}: the key .* does not end in a rank"):
            lists(content, format="kaldi")


@pytest.mark.parametrize(("format", "row"), [("kaldi", "{}-{} w"), ("moses", "{}|||w|||{}|||0")])
def test_lists_and_line_numbers_run_on_across_small_blocks(lists, monkeypatch, format, row):
    rows = [row.format(f"u-{n // 3}", n % 3 + 1) for n in range(30)]
    content = "\n\n".join(rows) + "\n"
    whole = lists(content, format=format)
    monkeypatch.setattr("rerank.formats.source._SMALL_BLOCK_CHARACTERS", 20)
    assert lists(content, format=format) == whole
    assert [(n.id, len(n.hypotheses)) for n in whole] == [(f"u-{n}", 3) for n in range(10)]
    with pytest.raises(InputError, match=":60: "):
        lists(content + "bad\n", format=format)


def test_another_package_adds_a_format(lists, save, tmp_path, monkeypatch):
    save("Name: slashes\nVersion: 1\n", "slashes-1.dist-info/METADATA")
    entries = "[rerank.formats]\nslashes = slashes:read\nbroken = slashes:absent\n"
    save(entries, "slashes-1.dist-info/entry_points.txt")
    docs = (Path(__file__).parents[2] / "docs" / "formats.md").read_text(encoding="utf-8")
    save(re.search(r"(?s)```python\n(# slashes\.py.*?)```", docs)[1], "slashes.py")
    monkeypatch.syspath_prepend(tmp_path)
    assert lists("a: x / y\n", format="slashes") == [NBest("a", [H("x"), H("y")])]
    with pytest.raises(InputError, match=r"lists:3: the line has no colon"):
        lists("a: x\n\nb\n", format="slashes")
    with pytest.raises(InputError, match="does not load"):
        lists("", format="broken")
    with pytest.raises(InputError, match=r"no format 'other'.*jsonl.*slashes"):
        lists("", format="other")


@pytest.mark.filterwarnings("ignore:.*no word has a letter")
def test_real_kaldi_lists_agree_with_its_best_paths(data, tmp_path):
    if not shutil.which("lattice-to-nbest"):
        pytest.skip("Kaldi is not installed")
    folder = data / "lattices" / "kaldi-english"
    (tmp_path / "lat").write_bytes(gzip.decompress((folder / "lat.1.gz").read_bytes()))
    for command in [
        "lattice-to-nbest --n=20 --acoustic-scale=0.1 ark:lat ark:nbest",
        "nbest-to-linear ark:nbest ark:alignments ark,t:words ark,t:lm_cost ark,t:ac_cost",
        "lattice-best-path --acoustic-scale=0.1 ark:lat ark,t:best",
    ]:
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    costs = {name: tmp_path / name for name in ("lm_cost", "ac_cost")}
    winners = {nbest.id: winner(nbest) for nbest in read(tmp_path / "words", **costs)}
    assert len(winners) > 100
    assert winners == read_transcripts(tmp_path / "best")


def test_kaldis_decoding_folder_gives_its_lattices(save):
    save("2\n", "decode/num_jobs")
    for job in 1, 2:
        path = save(gzip.compress(b"u%d \n0 1 cat 1,1,1\n1 0,0,\n\n" % job), f"decode/lat.{job}.gz")
    assert [lattice.id for lattice in read(path.parent)] == ["u1", "u2"]


def test_files_that_are_brought_in_place_of_lists_are_named(lists, kaldi):
    with pytest.raises(InputError, match="index of an archive"):
        lists("u1 lat.ark:3\n", "lat.scp", **kaldi)
    with pytest.raises(InputError, match="PyTorch"):
        lists(b"PK\3\4" + bytes(26) + b"one/data.pkl\xff")
