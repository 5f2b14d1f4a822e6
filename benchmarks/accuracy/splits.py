"""The real lists with their references and recordings, and the models that go with them."""

from pathlib import Path

import arpa_io
import rerank
from benchmarks.harness import RERANK, Bench, execute

DEV = "librispeech/dev_clean", "librispeech/dev_other"
TEST = ("librispeech/test_clean",)
MANDARIN = ("aishell/tune",)
HYPORADISE = [f"hyporadise/{name}" for name in ("atis", "chime4", "td3", "swbd", "ls_clean")]


def read(bench: Bench, splits: tuple[str, ...]) -> list[rerank.NBest]:
    """Return lists that hold their references and recordings."""
    lists = []
    for stem in (bench.data / split for split in splits):
        references = rerank.read_transcripts(f"{stem}.ref.txt")
        recordings = rerank.read_recordings(f"{stem}.recordings.txt")
        for nbest in rerank.read(f"{stem}.nbest.tsv"):
            nbest.reference, nbest.recording = references[nbest.id], recordings[nbest.id]
            lists.append(nbest)
    return lists


def mandarin_model(bench: Bench) -> Path:
    """Return a character 4-gram of both Chinese texts."""
    path = bench.work / "mandarin.arpa"
    if not path.exists():
        texts = [
            bench.data / "text" / name for name in ("zh-aishell.chars.txt", "zh-news.words.txt")
        ]
        arpa_io.train(arpa_io.TextFiles(texts), order=4, tokens="char").save(path)
    return path


def domain_model(bench: Bench, text: str) -> Path:
    """Return a 4-gram of one of the texts."""
    path = bench.work / f"{text}.arpa"
    if not path.exists():
        arpa_io.train(arpa_io.TextFiles([bench.data / "text" / f"{text}.txt"]), order=4).save(path)
    return path


def whisper_lists(bench: Bench) -> list[rerank.NBest]:
    """Return Whisper's lists of the earnings calls, which take some minutes to decode once."""
    path, speech = bench.work / "earnings.whisper.jsonl", bench.data / "speech"
    if not path.exists():
        clips = sorted((speech / "earnings").glob("*.flac"))
        execute(*RERANK, "transcribe", *clips, "--decoder", "whisper", "--save-nbest", path)
    lists = list(rerank.read(path))
    references = rerank.read_transcripts(speech / "earnings.ref.txt")
    for nbest in lists:
        nbest.reference = references[nbest.id]
    return lists


def other_speech(bench: Bench) -> dict[str, list[rerank.NBest]]:
    """Return the English lists of Whisper and WavLM, by name."""
    sets = {name: list(rerank.read(bench.data / f"{name}.json.xz")) for name in HYPORADISE}
    return sets | {"speech/earnings": whisper_lists(bench)}


def speaker_folds(lists: list[rerank.NBest]) -> list[list[str]]:
    """Deal the speakers out to two folds."""
    speakers = sorted({nbest.recording for nbest in lists})
    return [speakers[::2], speakers[1::2]]
