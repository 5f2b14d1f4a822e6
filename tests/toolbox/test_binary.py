import gzip
import json
import os
import pickle
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from slow_arpa import SlowModel, random_model, seeds

import arpa_io
from arpa_io import InputError
from arpa_io.formats.binary import write_binary
from arpa_io.formats.container import MAGIC, NgramFile
from arpa_io.storage.tables import Table
from arpa_io.storage.vocabulary import Vocabulary

TINY = Path(__file__).with_name("data") / "tiny.arpa"
VERSION_1 = TINY.with_name("version-1.ngram")  # Never write this again: it pins the format.


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "模型.ngram"
    path.write_bytes(VERSION_1.read_bytes())
    return path


def test_the_version_1_file_opens(tmp_path):
    lm, slow = arpa_io.load(VERSION_1), SlowModel.read(TINY)
    for *context, word in slow.ngrams:
        assert lm.log_prob(word, context) == slow.log_prob(word, context)
    lm.save(tmp_path / "back.arpa")
    assert (tmp_path / "back.arpa").read_bytes() == TINY.read_bytes()


def test_the_documented_layout_is_enough_to_read_a_file():
    content = VERSION_1.read_bytes()
    magic, version, order = struct.unpack_from("<8sII", content)
    numbers = struct.unpack_from(f"<{4 * order + 8}Q", content, 16)
    at = 16 + 8 * len(numbers)
    assert (magic, version, numbers[:order]) == (b"\x89NGRAM\r\n", 1, (7, 6, 2))
    assert numbers[-1] == zlib.crc32(content[: at - 8])
    arrays, starts = [], []
    for code, length in zip("qiBqq" + "qff" * order, numbers[order:-3], strict=True):
        starts.append(at := at + -at % 64)
        arrays.append(struct.unpack_from(f"<{length}{code}", content, at))
        at += length * struct.calcsize(code)
    parts = content[starts[0] : starts[8]], content[starts[8] :]
    assert numbers[-3:-1] == tuple(map(zlib.crc32, parts))
    multiplier = 0x2545F4914F6CDD1D

    def fold(a, b):
        high, low = divmod(a % 2**64 * b, 2**64)
        return high ^ low

    def word_key(word):
        if len(word) < 8:
            return int.from_bytes(word, "little") | len(word) << 56
        m, last = multiplier + 2 * arrays[4][0], len(word) - 8
        key = fold(int.from_bytes(word[:8], "little"), m) + last
        for start in [*range(8, last, 8), last]:
            key = fold(key ^ int.from_bytes(word[start : start + 8], "little"), m)
        return key % 2**62 + 2**62

    def find(keys, key):
        home = fold(key, multiplier) % 2**32 * (len(keys) // 8) // 2**32 * 8
        slot = (home + (keys[home:] + keys[:home]).index(key)) % len(keys)
        assert slot // 8 == home // 8  # No bucket of this file overflows.
        return slot

    for ngram, (log_prob, _) in SlowModel.read(TINY).ngrams.items():
        place, *ids = (arrays[1][find(arrays[0], word_key(word.encode()))] for word in ngram)
        for n, word in enumerate(ids, 1):
            place = find(arrays[5 + 3 * n], place << 32 | word)
        assert arrays[3 + 3 * len(ngram)][place] == log_prob


@given(seeds, st.integers(1, 7))
def test_nothing_is_lost_on_the_way_there_and_back(tmp_path, seed, order):
    slow, sentences = random_model(seed, order, pruned=0.1)
    (tmp_path / "in.arpa").write_bytes(slow.text().encode())
    lm, binary = arpa_io.load(tmp_path / "in.arpa"), tmp_path / f"{seed}-{order}.NGRAM"
    lm.save(binary)
    mapped, texts = arpa_io.load(binary), list(map(" ".join, sentences))
    assert binary.read_bytes().startswith(MAGIC)
    assert (mapped.counts, mapped.vocabulary) == (lm.counts, lm.vocabulary)
    assert mapped.score_batch(texts).tolist() == lm.score_batch(texts).tolist()
    lm.save(tmp_path / "a.arpa")
    mapped.save(tmp_path / "b.arpa")
    assert (tmp_path / "a.arpa").read_bytes() == (tmp_path / "b.arpa").read_bytes()


def test_the_content_tells_the_kind_of_file(path):
    assert arpa_io.load(path.rename(path.with_suffix(".arpa"))).counts == (7, 6, 2)
    path.write_bytes(TINY.read_bytes())
    assert arpa_io.load(path).counts == (7, 6, 2)


@pytest.mark.skipif(not Path("/dev/stdin").exists(), reason="no path names a pipe")
def test_looking_at_a_pipe_does_not_consume_it(cli):
    result = cli("lm", "info", "/dev/stdin", "--json", input=TINY.read_text("utf-8"))
    assert json.loads(result.stdout)["counts"] == [7, 6, 2]


def test_it_cannot_be_compressed(path):
    with pytest.raises(InputError, match="cannot be compressed"):
        arpa_io.load(path).save(path.with_suffix(".ngram.gz"))
    path.write_bytes(gzip.compress(path.read_bytes()))
    with pytest.raises(InputError, match=r"compressed \.ngram file|not an ARPA file"):
        arpa_io.load(path)


def test_any_other_length_is_refused_on_opening(path):
    content = path.read_bytes()
    for size in range(len(MAGIC), len(content)):
        path.write_bytes(content[:size])
        with pytest.raises(InputError, match=r"模型.ngram: .* cut short"):
            arpa_io.load(path)
    path.write_bytes(content + b"\n")
    with pytest.raises(InputError, match="too long"):
        arpa_io.load(path)


def test_every_changed_byte_is_noticed_on_opening(tmp_path):
    content = VERSION_1.read_bytes()
    for at in range(len(content)):
        path = tmp_path / f"{at}.ngram"
        path.write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
        with pytest.raises(InputError, match="version 0" if at == 8 else None):
            arpa_io.load(path)


def test_verifying_can_be_left_out(path, monkeypatch):
    content = path.read_bytes()
    path.write_bytes(content[:-128] + bytes(128))
    lm = arpa_io.load(path, verify=False)
    assert pickle.loads(pickle.dumps(lm)).counts == (7, 6, 2)
    monkeypatch.setenv("ARPA_IO_VERIFY", "0")
    for action in arpa_io.load(path).verify, lambda: arpa_io.load(path, verify=True):
        with pytest.raises(InputError, match="checksum"):
            action()


@pytest.fixture
def large_path(tmp_path, monkeypatch, train):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    train([f"w{n} w{n * 7}" for n in range(20_000)]).save(path := tmp_path / "large.ngram")
    return path


def test_a_large_file_is_read_through_once(large_path, monkeypatch):
    verified = []
    monkeypatch.setattr(NgramFile, "verify_checksums", lambda source: verified.append(source))
    arpa_io.load(large_path), arpa_io.load(large_path)
    assert len(verified) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="files have no change time")
def test_damage_is_noticed_even_if_the_size_and_the_date_stay(large_path):
    arpa_io.load(large_path)
    before = large_path.stat()
    while large_path.stat().st_ctime_ns == before.st_ctime_ns:  # That clock ticks slowly.
        with large_path.open("r+b") as file:
            file.seek(before.st_size // 2)
            file.write(bytes(before.st_size // 2))
    os.utime(large_path, ns=(before.st_atime_ns, before.st_mtime_ns))
    for _ in range(2):
        with pytest.raises(InputError, match="checksum"):
            arpa_io.load(large_path)


def test_without_change_times_extensive_damage_is_noticed(large_path, monkeypatch):
    monkeypatch.setattr("arpa_io.formats.verified._HAS_CHANGE_TIMES", False)
    before = large_path.stat()
    monkeypatch.setattr(os, "fstat", lambda _: before)
    arpa_io.load(large_path)
    with large_path.open("r+b") as file:
        file.seek(before.st_size // 2)
        file.write(bytes(before.st_size // 2))
    with pytest.raises(InputError, match="checksum"):
        arpa_io.load(large_path)


def test_with_no_home_nothing_is_written_to_the_current_folder(large_path, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME")
    monkeypatch.setattr(os.path, "expanduser", lambda path: path)
    monkeypatch.chdir(large_path.parent)
    arpa_io.load(large_path)
    assert not large_path.with_name("~").exists()


def test_it_opens_with_nowhere_to_remember_it(large_path):
    large_path.with_name("cache").touch()
    assert arpa_io.load(large_path).order == arpa_io.load(large_path).order > 1


def save_altered(path, entry, alter):
    """Write a file whose checksums are right, although one of its arrays is not."""
    lm = arpa_io.load(TINY)
    arrays = [*lm.vocabulary.arrays, *(array for table in lm.to_tables() for array in table)]
    arrays[entry] = alter(arrays[entry])
    vocabulary = Vocabulary(lm.vocabulary.arrays._make(arrays[:5]))
    write_binary(path, vocabulary, lm.counts, [Table(*arrays[at : at + 3]) for at in (5, 8, 11)])


@pytest.mark.parametrize("entry", [0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11, 12])
def test_lengths_that_do_not_fit_are_refused_on_opening(path, entry):
    save_altered(path, entry, lambda array: array[: len(array) // 2])
    with pytest.raises(InputError, match="do not fit together"):
        arpa_io.load(path)


@pytest.mark.parametrize(
    ("entry", "change"), [(2, 128), (3, 1 << 40), (8, 1 << 20), (8, 1 << 50), (11, -1 << 50)]
)
def test_a_right_checksum_does_not_let_wrong_indices_reach_the_writer(path, entry, change):
    save_altered(path, entry, lambda array: array + (array >= 0).astype(array.dtype) * change)
    with pytest.raises(InputError, match="damaged"):
        arpa_io.load(path).save(path.with_suffix(".arpa"))


def test_it_pickles_as_its_absolute_path(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    lm = arpa_io.load(path.name)
    monkeypatch.chdir(TINY.parent)
    pickled = pickle.dumps(lm)
    assert path.name.encode() in pickled and b"seven77" not in pickled
    assert pickle.loads(pickled).score("好 seven77") == -2.6875


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be replaced")
def test_replacing_the_file_leaves_an_open_model_alone(path):
    lm = arpa_io.load(path)
    lm.save(path)
    assert pickle.loads(pickle.dumps(lm)).score("好 seven77") == -2.6875
    save_altered(path, 12, lambda log_probs: log_probs - 1)
    assert (lm.score("好 seven77"), arpa_io.load(path).score("好 seven77")) == (-2.6875, -3.6875)
    with pytest.raises(InputError, match="another model"):
        pickle.loads(pickle.dumps(lm))


def test_info(cli):
    facts = json.loads(cli("lm", "info", VERSION_1, "--json").stdout)
    assert (facts["order"], facts["counts"], facts["case"]) == (3, [7, 6, 2], "lower")
    assert "All n-grams      15\n" in cli("lm", "info", TINY).stdout


def test_commands_report_damage(cli, path):
    path.write_bytes(path.read_bytes().replace(b"eight888", b"\xff" * 8))
    for command, *rest in (["info"], ["check"], ["convert", "-"]):
        result = cli("lm", command, path, *rest, status=1)
        assert "does not match its checksum" in result.stderr and not result.stdout


def test_damaged_files_never_crash_a_kernel(tmp_path):
    script = Path(__file__).with_name("fuzz_binary.py")
    settings = {"PYTHONPATH": str(script.parent.parent)}
    output = subprocess.check_output(
        [sys.executable, script, tmp_path, "400"], env=os.environ | settings, timeout=600
    )
    assert all(100 < int(opened) < 390 for opened in output.split())
