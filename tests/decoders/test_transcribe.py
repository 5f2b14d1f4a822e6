import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile

import arpa_io
import rerank
from arpa_io.errors import InputError, MissingPackage
from rerank.decoders import PocketSphinx
from rerank.formats.objects import as_nbest
from rerank.transcription import transcribe, transcribe_all


class Scripted:
    """Gives the same list for any sound. As with Whisper, its answer lacks the top score."""

    longest_seconds = 4.0

    def decode(self, samples):
        return as_nbest([("你好", -2.0), ("你", -1.0)])


@pytest.fixture(scope="module")
def clips(fixtures):
    return fixtures / "audio"


@pytest.fixture(scope="module")
def recipes(clips, tmp_path_factory):
    path = tmp_path_factory.mktemp("lm") / "recipes.arpa"
    arpa_io.train((clips / "recipes.txt").read_text().splitlines(), order=3).save(path)
    return path


def test_a_small_domain_model_fixes_the_decoders_mistake(sphinx, clips, recipes):
    assert transcribe(clips / "add.flac").text == "then add the rest of the flower"
    fixed = transcribe(clips / "add.flac", decoder=sphinx, reranker=rerank.Reranker(recipes))
    assert (fixed.id, fixed.text) == ("add", "then add the rest of the flour")
    assert fixed.segments[0].best.rank > 1


def test_segments_are_joined_and_silent_ones_left_out(tmp_path, speech):
    samples = np.concatenate([speech["add"], np.zeros(160_000), speech["sift"]])
    soundfile.write(tmp_path / "talk.wav", samples, 16_000)
    _, text, segments = transcribe(tmp_path / "talk.wav", decoder=Scripted())
    assert text == "你好你好"
    first, second = (segment.nbest for segment in segments)
    assert (first.id, second.id, second.recording) == ("talk", "talk-0002", "talk")
    assert first.extra["end"] < 4 < 10 < second.extra["start"]


@pytest.mark.parametrize("context", [None, "live", "recording"])
def test_each_file_gets_a_transcript_and_an_id_of_its_own(tmp_path, monkeypatch, clips, context):
    monkeypatch.chdir(tmp_path)
    for name in ("a.flac", "my clip.flac"):
        shutil.copy(clips / "add.flac", name)
    soundfile.write("a.wav", [], 16_000)
    reranker = rerank.Reranker(arpa_io.train(["你 好"] * 3, order=2), lm_weight=9, context=context)
    found = transcribe_all(
        ["a.wav", "my clip.flac", "a.flac"], decoder=Scripted(), reranker=reranker
    )
    assert [t[:2] for t in found] == [("a.wav", ""), ("my_clip", "你好"), ("a.flac", "你好")]


def test_bad_paths_are_found_before_any_decoding(clips):
    with pytest.raises(InputError, match="as audio"):
        next(transcribe_all([clips / "add.flac", clips / "ref.txt"], decoder=Scripted()))
    with pytest.raises(InputError, match="each file once"):
        next(transcribe_all([clips / "add.flac"] * 2, decoder=Scripted()))


def test_saved_lists_pick_as_the_command_did(cli, sphinx, clips, recipes, tmp_path):
    soundfile.write(tmp_path / "quiet.wav", np.zeros(16_000), 8000)
    lists = tmp_path / "lists.jsonl"
    options = ["--lm", recipes, "--weight", "decoder.first_pass_lm=-0.1"]
    audio = [clips / "sift.flac", tmp_path / "quiet.wav"]
    said = cli("transcribe", *audio, *options, "--save-nbest", lists).stdout
    assert said == "sift sift the flour into a large bowl\nquiet\n"
    assert cli("pick", lists, *options, "--join").stdout == said
    saved = json.loads(lists.read_text().splitlines()[0])
    assert saved["hypotheses"][0]["text"] == "see if the flour into a large bowl"


def test_whisper_from_the_command_line(cli, clips, whisper_folder):
    options = ["--decoder", "whisper", "--model", whisper_folder, "--language", "en", "--nbest", 2]
    result = cli("transcribe", clips / "sift.flac", *options)
    assert result.stdout.endswith("into a large bowl.\n")
    assert result.stderr == ""


def test_a_name_beyond_ascii_in_the_c_locale(cli, sphinx, clips, tmp_path):
    shutil.copy(clips / "add.flac", tmp_path / "面粉.flac")
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert cli("transcribe", tmp_path / "面粉.flac", env=environment).stdout.startswith("面粉 then")


@pytest.mark.parametrize("option", ["-o", "--save-nbest"])
def test_a_recording_is_never_replaced(cli, clips, tmp_path, option):
    target = shutil.copy(clips / "add.flac", tmp_path)
    result = cli("transcribe", option, target, clips / "sift.flac", status=1)
    assert "would replace an audio file" in result.stderr
    assert (tmp_path / "add.flac").read_bytes() == (clips / "add.flac").read_bytes()


def test_mandarin_is_not_given_to_the_english_decoder(cli, clips):
    result = cli("transcribe", clips / "add.flac", "--language", "zh", status=2)
    assert "--decoder whisper" in result.stderr


def test_a_missing_decoder_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pocketsphinx", None)
    with pytest.raises(MissingPackage, match="pip install pocketsphinx"):
        PocketSphinx()


def test_no_decoder_library_is_imported_until_used():
    code = """
import sys, rerank.decoders, rerank.cli.transcribe
libraries = "ctranslate2 numba pocketsphinx pyctcdecode soundfile torch transformers vosk"
assert not set(libraries.split()) & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_names_in_place_of_objects_are_refused(clips):
    with pytest.raises(TypeError, match="give a decoder"):
        transcribe(clips / "add.flac", decoder="whisper")
    with pytest.raises(TypeError, match="give a reranker"):
        transcribe(clips / "add.flac", reranker="recipes.arpa")
    with pytest.raises(TypeError, match="give a reranker"):
        rerank.decoders.CTCSearch(["<pad>", "a"], "recipes.arpa")
