"""Kaldi's archives and HTK's SLF. kaldi/make.sh wrote what Kaldi itself makes of our lattices."""

import gzip
import json
import math
import os
import pickle
import random
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from arpa_io.errors import InputError
from rerank import Reranker, read
from rerank.formats import source
from rerank.formats.symbols import read_symbols
from rerank.search.registry import searched

KALDI = Path(__file__).with_name("kaldi")
SYMBOLS = KALDI / "words.txt"
ARCHIVES = ["compact.ark", "plain.ark", "lattices.txt", "plain.txt"]
SLF = """# Words on nodes.
VERSION=1.0
base=10 lmscale=4 wdpenalty=-2
N=5 L=5
I=0 t=0.00 W=!NULL
I=1 t=0.40 W=\\'em
I=2 t=0.90 W="caf\\303\\251"
I=3 t=0.80 W=cuts
I=4 t=1.00 W=</s>
J=0 S=0 E=1 a=-8 l=-1
J=1 S=1 E=2 a=-12 l=-2
J=2 S=1 E=3 a=-4 l=-5
J=3 S=2 E=4 a=-4 l=-0.5
J=4 S=3 E=4 a=-4 l=-0.5
"""


@pytest.fixture
def save(tmp_path):
    def write(content, name="lat"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def lists_of(path, **options):
    return {nbest.id: nbest.hypotheses for nbest in searched(list(read(path, **options)))}


def kaldis_texts(path):
    words = dict(line.split()[::-1] for line in SYMBOLS.read_text().splitlines())
    rows = map(str.split, path.read_text().splitlines())
    return {key: " ".join(map(words.get, numbers)) for key, *numbers in rows}


@pytest.mark.parametrize("name", ARCHIVES)
def test_with_no_weight_the_pick_is_kaldis_best_path(name, save):
    path = save(gzip.compress((KALDI / name).read_bytes()), "lat.1.gz")
    rankings = Reranker(KALDI / "new.arpa", lm_weight=0).rank_all(read(path, symbols=SYMBOLS))
    assert {r.id: r.text for r in rankings} == kaldis_texts(KALDI / "best.txt") | {"empty": ""}


@pytest.mark.parametrize("name", ARCHIVES)
def test_replacing_the_old_model_gives_kaldis_sentences_and_costs(name):
    lattices = read(KALDI / name, symbols=SYMBOLS, old_lm=KALDI / "old.arpa")
    rankings = Reranker(KALDI / "new.arpa", lm_weight=1).rank_all(lattices)
    costs = {"ac_cost": KALDI / "rescored.ac", "lm_cost": KALDI / "rescored.lm"}
    theirs = read(KALDI / "rescored.words", symbols=SYMBOLS, **costs)
    expected = {(nbest.id, h.text): h.score for nbest in theirs for h in nbest.hypotheses}
    found = {(ranking.id, h.text): h.total for ranking in rankings for h in ranking}
    assert found == pytest.approx(expected, abs=1e-4)


def test_the_command_replaces_the_old_model_from_a_pipe(cli):
    arguments = "--symbols", SYMBOLS, "--old-lm", KALDI / "old.arpa", "--lm", KALDI / "new.arpa"
    with (KALDI / "compact.ark").open("rb") as archive:
        picked = cli("pick", "-", *arguments, stdin=archive).stdout
    expected = kaldis_texts(KALDI / "rescored.words")
    assert picked.splitlines()[0] == f"one {expected['one-1']}"
    converted = cli("convert", KALDI / "plain.ark", "--nbest", 2, *arguments).stdout
    texts = [h["text"] for h in json.loads(converted.splitlines()[0])["hypotheses"]]
    assert texts == [kaldis_texts(KALDI / "best.txt")["one"], expected["one-1"]]


def test_lattices_go_to_workers_without_the_old_model():
    lattices = list(read(KALDI / "compact.ark", symbols=SYMBOLS, old_lm=KALDI / "old.arpa"))
    sent = pickle.dumps(lattices)
    assert b"Vocabulary" not in sent
    assert searched(pickle.loads(sent)) == searched(lattices)


def test_an_old_model_that_cannot_be_replaced_is_refused(save):
    old = {"symbols": SYMBOLS, "old_lm": KALDI / "old.arpa"}
    with pytest.raises(InputError, match="lm_weight=1"):
        Reranker(KALDI / "new.arpa").rank_all(read(KALDI / "compact.ark", **old))
    with pytest.raises(InputError, match="'dogs' is not in the old model"):
        lists_of(save("u\n0 1 dogs 1,1,\n1\n\n"), old_lm=KALDI / "old.arpa")
    with pytest.raises(InputError, match="is for lattices"):
        lists_of(save("id\ttext\nu\tcats\n"), old_lm=KALDI / "old.arpa")


@pytest.mark.parametrize("name", ARCHIVES)
def test_times_come_from_the_alignments(name):
    best = lists_of(KALDI / name, symbols=SYMBOLS, frame_seconds=0.5)["one"][0]
    first, second, last = best.timed_words
    assert [(w.text, w.start, w.end) for w in (first, second)] == [
        ("fed", 0, 1.5),
        ("the", 1.5, 2.5),
    ]
    # Only a compact lattice tells the last word from the silence after it.
    assert (last.start, last.end) == (2.5, 5 if "plain" in name else 4.5)


def test_no_time_is_invented(save):
    (best,) = lists_of(save("u\n0 1 cats 1,2,\n1\n\n"))["u"]
    assert (best.text, best.timed_words, best.scores) == ("cats", None, {"first_pass_lm": -1})


def test_an_archive_may_arrive_in_small_pieces(monkeypatch):
    whole = lists_of(KALDI / "compact.ark", symbols=SYMBOLS)
    monkeypatch.setattr(source, "_BLOCK_BYTES", 9)
    assert lists_of(KALDI / "compact.ark", symbols=SYMBOLS) == whole


@pytest.mark.parametrize("name", ARCHIVES)
def test_a_lattice_that_is_cut_off_is_never_read(name, save):
    data, whole = (KALDI / name).read_bytes(), lists_of(KALDI / name, symbols=SYMBOLS)
    accepted = 0
    for size in range(30, len(data)):
        with suppress(InputError):
            assert lists_of(save(data[:size]), symbols=SYMBOLS).items() <= whole.items()
            accepted += 1
    assert accepted == len(whole) - 1  # Only at the end of a lattice does a cut leave no trace.


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("u\n0 1 1\n1 0 2\n1\n\n", {"symbols": SYMBOLS}, "lat:1: in 'u', the lattice has a cycle"),
        ("u\n0 1 77\n1\n\n", {"symbols": SYMBOLS}, "no id '77'"),
        ("u\n0 1 1\n1\n\n", {}, "--symbols"),
        ("u\n0 1 a 1,1,\n1 x\n\n", {}, "lat:3: '1 x' is neither"),
        (SLF.replace("E=4 a", "E=9 a", 1), {}, "lat:13: E= names no node"),
        (SLF.replace("a=-8", "a=x"), {}, "lat:10: a= is 'x'"),
        (SLF.replace("S=3 E=4", "S=3 E=1"), {}, "cycle"),
        (SLF[: SLF.index("J=4")], {}, "cut off"),
    ],
)
def test_bad_lattices_are_refused(save, content, options, message):
    with pytest.raises(InputError, match=message):
        lists_of(save(content), **options)


@pytest.mark.parametrize("text", [SLF, "\ufeff" + SLF.replace("\n", "\r\n\r\n")])
def test_slf_with_a_base_scales_and_escapes(save, text):
    best, other = lists_of(save(text, "u1.slf"))["u1"]
    assert (best.text, other.text) == ("'em café", "'em cuts")
    assert best.score == pytest.approx(((-24 - 3 * 2) / 4 - 3.5) * math.log(10))
    assert best.scores == pytest.approx({"first_pass_lm": -3.5 * math.log(10)})
    assert [(w.start, w.end) for w in best.timed_words] == [(0, 0.4), (0.4, 0.9)]


def test_slf_with_words_on_arcs_long_names_and_several_lattices(save):
    one = "UTTERANCE={} base=0\nNODES=2 LINKS=2\nI=0\nI=1\n"
    one += "J=0 START=0 END=1 WORD=a acoustic=0.5 language=0.5\nJ=1 S=0 E=1 W=b a=0.4 l=1\n"
    found = lists_of(save(one.format("x") + one.format("y")))
    assert list(found) == ["x", "y"]
    assert {h.text: math.exp(h.score) for h in found["y"]} == pytest.approx({"b": 0.4, "a": 0.25})


@pytest.mark.filterwarnings("ignore::arpa_io.errors.Notice")
@pytest.mark.parametrize("name", [*ARCHIVES, "slf"])
def test_damaged_files_give_sound_lists_or_an_input_error(name, save):
    sample = SLF.encode() if name == "slf" else (KALDI / name).read_bytes()
    options = {"format": "slf"} if name == "slf" else {"symbols": SYMBOLS}
    pieces = [
        *(bytes([byte]) for byte in b'\0\1\x7f\x80\xff\n ,=_-\\"09'),
        b"nan",
        b"inf",
        b"1e999",
    ]
    rng = random.Random(0)
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 300))):
        data = bytearray(sample)
        for _ in range(rng.randint(1, 3)):
            at, piece = rng.randrange(len(data)), rng.choice([*pieces, "²".encode(), b"\xff" * 4])
            data[at : at + rng.choice([0, len(piece), len(piece)])] = piece
        with suppress(InputError):
            for hypotheses in lists_of(save(bytes(data)), **options).values():
                assert all(math.isfinite(h.score) for h in hypotheses if h.score is not None)


def test_real_slf_files(data):
    found = lists_of(data / "lattices" / "slf")
    assert len(found) == 8
    assert found["lattice"][0].text.lower() == "it didn't elaborate"


@pytest.mark.skipif(not shutil.which("lattice-best-path"), reason="Kaldi is not installed")
@pytest.mark.parametrize(("language", "symbols"), [("english", ".xz"), ("mandarin", "")])
def test_real_archives_give_kaldis_best_paths(data, language, symbols):
    folder = data / "lattices" / f"kaldi-{language}"
    archive, table = folder / "lat.1.gz", folder / f"words.txt{symbols}"
    command = ["lattice-best-path", "--acoustic-scale=0.1", "ark:-", "ark,t:-"]
    unzipped = gzip.decompress(archive.read_bytes())
    theirs = subprocess.run(command, input=unzipped, capture_output=True, check=True).stdout
    words = read_symbols(table)
    rows = map(str.split, theirs.decode().splitlines())
    expected = {key: " ".join(map(words.get, numbers)) for key, *numbers in rows}
    assert {id: found[0].text for id, found in lists_of(archive, symbols=table).items()} == expected
