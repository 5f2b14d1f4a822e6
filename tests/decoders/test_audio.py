import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr

from arpa_io.errors import InputError
from rerank.decoders.audio import SAMPLE_RATE, as_samples, is_silent, read_segments


def read(path, longest_seconds=30):
    return list(read_segments(path, longest_seconds=longest_seconds))


@pytest.mark.parametrize(
    ("name", "rate", "channels", "subtype"),
    [
        ("a.wav", 8000, 1, "ULAW"),
        ("a.wav", 11025, 1, "PCM_U8"),
        ("语音 1.WAV", 44100, 2, "PCM_24"),
        ("a.wav", 96000, 6, "DOUBLE"),
        ("a.flac", 48000, 2, "PCM_16"),
        ("a.ogg", 22050, 1, "VORBIS"),
        ("a.mp3", 44100, 2, "MPEG_LAYER_III"),
    ],
)
def test_any_layout_gives_the_same_sound(tmp_path, speech, name, rate, channels, subtype):
    sound = speech["add"]
    resampled = soxr.resample(sound, SAMPLE_RATE, rate)
    soundfile.write(tmp_path / name, np.tile(resampled[:, None], channels), rate, subtype)
    [segment] = read(tmp_path / name)
    assert len(segment.samples) == pytest.approx(len(sound), abs=2)
    assert np.corrcoef(segment.samples[:30_000], sound[:30_000])[0, 1] > 0.97


def test_floats_on_an_integer_scale_are_scaled_and_not_clipped(tmp_path, speech):
    soundfile.write(tmp_path / "a.wav", speech["add"] * 32768, SAMPLE_RATE, "FLOAT")
    [segment] = read(tmp_path / "a.wav")
    assert segment.samples == pytest.approx(speech["add"] / abs(speech["add"]).max(), abs=1e-6)


def test_long_audio_is_split_between_sentences_and_nothing_is_lost(tmp_path, speech):
    clips = [*speech.values()] * 4
    soundfile.write(tmp_path / "a.wav", np.concatenate(clips), SAMPLE_RATE)
    segments = read(tmp_path / "a.wav", longest_seconds=6)
    assert np.array_equal(np.concatenate([s.samples for s in segments]), np.concatenate(clips))
    joins = np.cumsum([len(clip) for clip in clips]) / SAMPLE_RATE
    for segment in segments:
        assert segment.end - segment.start <= 6
        assert abs(joins - segment.end).min() < 0.3


def test_memory_does_not_grow_with_length(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(8000 * 900, np.int16), 8000)
    tracemalloc.start()
    ends = [segment.end for segment in read_segments(tmp_path / "a.wav", longest_seconds=20)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ends[-1] == 900
    assert peak < 15e6  # The whole would take 58 MB.


def test_steady_sounds_are_silent_but_faint_or_noisy_speech_is_not(speech):
    sound = speech["sift"]
    hiss = np.random.default_rng(0).normal(size=len(sound)).astype(np.float32)
    hum = np.sin(np.arange(len(sound), dtype=np.float32) * 2 * np.pi * 50 / SAMPLE_RATE)
    for steady in (0 * hiss, hiss[:0], hiss / 100, hiss.cumsum() / 1000, hum):
        assert is_silent(steady)
    for spoken in (sound, sound / 500, sound + hiss * sound.std(), sound[4000:8000]):
        assert not is_silent(spoken)


def test_what_is_not_whole_audio_is_refused(tmp_path, fixtures):
    flac = (fixtures / "audio" / "add.flac").read_bytes()
    contents = {"empty.wav": b"", "text.wav": b"hello", "a.raw": flac, "cut.flac": flac[:20_000]}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    soundfile.write(tmp_path / "nan.wav", [0, np.nan], SAMPLE_RATE, "FLOAT")
    for name in [*contents, "nan.wav"]:
        with pytest.raises(InputError, match=name):
            read(tmp_path / name)


def test_closed_standard_input_is_refused(monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    with pytest.raises(InputError, match="it is closed"):
        next(read_segments("-", longest_seconds=20))


@pytest.mark.parametrize("shape", [(-1,), (1, -1), (-1, 1)])
def test_a_decoder_takes_one_channel_in_any_shape(shape):
    samples = as_samples(np.array([0.5, -1, 0]).reshape(shape))
    assert (samples.tolist(), samples.dtype) == ([0.5, -1, 0], np.float32)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [(np.zeros((9, 2)), r"shape \(9, 2\)"), (np.array([0, -32768], np.int16), "reach 32768")],
)
def test_samples_that_a_decoder_would_mishear_are_refused(samples, cause):
    with pytest.raises(InputError, match=cause):
        as_samples(samples)


def test_a_folder_is_not_taken_for_damaged_audio(tmp_path):
    with pytest.raises(InputError, match="this is a folder"):
        read(tmp_path)
