"""CTM and subtitles, judged by sclite and by other people's parsers."""

import html
import json
import random
import re
import shutil
import subprocess
from itertools import pairwise

import numpy as np
import pytest
import soundfile
import srt
import webvtt

import rerank
from arpa_io.errors import InputError
from rerank import Hypothesis, NBest
from rerank.analysis.calibration import Calibration
from rerank.formats.recordings import Position
from rerank.lists.nbest import TimedWord
from rerank.ranking.word_writers import format_words


def spoken(text, start=0.0, id="talk", recording=None):
    """A list in which each word takes 0.3 seconds, and each | is a pause of two seconds."""
    words = []
    for word in text.split():
        if word != "|":
            words.append(TimedWord(word, start, start + 0.3))
        start += 2 if word == "|" else 0.3
    hypothesis = Hypothesis(" ".join(word.text for word in words), -1.0, timed_words=words)
    return NBest(id, [hypothesis], recording=recording)


def written(lists, to, positions=None):
    return format_words(rerank.Reranker().rank_all(lists), to, positions)


def cues(*lists):
    return list(srt.parse(written(lists, "srt")))


@pytest.mark.skipif(not shutil.which("sctk"), reason="sctk is not on PATH")
def test_sclite_reads_the_ctm_and_finds_the_same_cross_entropy(tmp_path):
    lists = [spoken("turn write at the bridge"), spoken("and stop", 10, "talk-0002", "talk")]
    lists[0].hypotheses.append(Hypothesis("turn right at the bridge", -1.2))
    said = ["turn right at the bridge", "and stop"]
    (tmp_path / "ctm").write_text(written(lists, "ctm"))
    (tmp_path / "stm").write_text(f"talk 1 a 0 5 {said[0]}\ntalk 1 a 9 12 {said[1]}\n")
    command = ["sctk", "sclite", "-r", "stm", "stm", "-h", "ctm", "ctm", "-o", "sum", "stdout"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    figures = re.findall(r"-?[\d.]+", re.search("Sum/Avg.*", output.stdout)[0])
    assert figures[:4] == ["2", "7", "85.7", "14.3"]
    ours = Calibration.of(rerank.Reranker().rank_all(lists), said).nce
    assert float(figures[-1]) == pytest.approx(ours, abs=0.002)


def test_a_segments_file_moves_times_into_the_recording():
    lists = [spoken("a", 1, "u1"), spoken("b", 1, "u2")]
    positions = {"u1": Position("call", 60.0), "u2": Position("speaker", None)}
    lines = [line.split()[:5] for line in written(lists, "ctm", positions).splitlines()]
    assert lines == [["call", "1", "61.000", "0.300", "a"], ["u2", "1", "1.000", "0.300", "b"]]


def test_cues_are_cut_at_pauses_and_sentences():
    first, second = "It was a long and rather tiring day for us all.", "We went home and slept well"
    found = cues(spoken(f"Yes | {first} {second} until the next noon.", 3600))
    texts = [cue.content.replace("\n", " ") for cue in found]
    assert texts == ["Yes", first, f"{second} until the next noon."]
    assert [found[0].start.total_seconds(), found[0].end.total_seconds()] == [3600, 3601]


@pytest.mark.parametrize(
    ("words", "width"),
    [(["a", "word,", "extraordinary", "end."], 42), (["好", "天气", "图书馆，"], 16)],
)
def test_cues_are_readable_in_order_and_lose_nothing(words, width):
    text = " ".join(random.Random(0).choices([*words * 9, "|"], k=2000))
    found = cues(spoken(text))
    assert "".join("".join(cue.content for cue in found).split()) == re.sub("[ |]", "", text)
    for cue, following in pairwise(found):
        lines = cue.content.split("\n")
        assert len(lines) <= 2 and max(map(len, lines)) <= width
        assert not any(line.startswith("，") for line in lines)
        assert cue.start < cue.end <= following.start
        assert (cue.end - cue.start).total_seconds() <= 7
    assert (" " in "".join(cue.content for cue in found)) == (width == 42)


def test_markup_stays_text():
    text = r"<i>a</i> --> {\an8} &lt; <unk>"
    [caption] = webvtt.from_string(written([spoken(text)], "vtt")).captions
    assert html.unescape(caption.raw_text) == text
    assert not re.search("[<>]", caption.raw_text)
    [cue] = cues(spoken(text))
    assert cue.content.replace("\u2060", "") == text
    assert not re.search(r"<[/\w]|-->|\{\\|&\w", cue.content)


@pytest.mark.parametrize(
    ("lists", "to", "message"),
    [
        ([NBest("u", [Hypothesis("a")])], "vtt", "'u' has no word times"),
        ([spoken("a", -1)], "ctm", "lasts from -1"),
        ([spoken("a", id="my talk")], "ctm", "white space"),
        ([spoken("a"), spoken("b", id="other")], "srt", "'other' is a second"),
    ],
)
def test_what_cannot_be_written_is_named(lists, to, message):
    with pytest.raises(InputError, match=message):
        written(lists, to)


def test_pick_writes_each_format(cli, english_arpa, tmp_path):
    segments = [("b", "at the bridge", 5), ("a", "turn right", 0)]
    with (path := tmp_path / "lists.jsonl").open("w") as file:
        for id, text, start in segments:
            hypothesis = {"text": text, "timed_words": [[text, start, start + 1.5]]}
            record = {"id": id, "recording": "r", "start": start, "hypotheses": [hypothesis]}
            print(json.dumps(record), file=file)

    def pick(*options):
        return cli("pick", path, "--lm", english_arpa, "--to", *options).stdout

    assert pick("ctm").startswith("r 1 5.000 0.500 at 0.")
    assert [c.text for c in webvtt.from_string(pick("vtt"))] == ["turn right", "at the bridge"]
    word = json.loads(pick("jsonl", "--words").splitlines()[0])["words"][1]
    assert word == {"text": "the", "confidence": word["confidence"], "start": 5.5, "end": 6}
    joined = json.loads(pick("jsonl", "--words", "--join"))
    assert [word["text"] for word in joined["words"]] == joined["text"].split()


def test_transcribe_counts_times_from_the_start_of_the_file(tmp_path):
    class Decoder:
        longest_seconds = 5.0

        def decode(self, samples):
            return spoken("hello", 0.5)

    noise = np.random.default_rng(0).normal(0, 0.1, 12 * 16_000)
    noise[np.arange(len(noise)) % 8000 < 3000] = 0  # Steady noise would count as silence.
    soundfile.write(tmp_path / "long.wav", noise, 16_000)
    transcript = rerank.transcribe(tmp_path / "long.wav", decoder=Decoder())
    starts = [segment.nbest.extra["start"] + 0.5 for segment in transcript.segments]
    assert len(starts) > 2
    assert [word.start for word in transcript.words] == pytest.approx(starts)


@pytest.mark.filterwarnings("ignore::arpa_io.Notice")
@pytest.mark.parametrize(("start", "text"), [(None, "late early"), (1, "early late")])
def test_joined_words_are_in_the_order_of_the_joined_text(start, text):
    lists = [spoken("late", 5, "a", "talk"), spoken("early", 1, "b", "talk")]
    lists[0].extra, lists[1].extra = {"start": 5}, {"start": start}
    joined = json.loads(written(lists, "jsonl"))
    assert " ".join(word["text"] for word in joined["words"]) == joined["text"] == text
