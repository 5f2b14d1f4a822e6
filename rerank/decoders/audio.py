"""Read audio of any rate, channel count and length, in pieces that a decoder can take."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from arpa_io.errors import InputError
from arpa_io.support.files import FilePath, standard_input
from arpa_io.support.progress import progress

SAMPLE_RATE = 16_000

Samples: TypeAlias = NDArray[np.float32]

_BLOCK_FRAMES = 1 << 16
_FRAME = SAMPLE_RATE // 20  # Loudness is measured every 50 ms.
_PAUSE_FRAMES = 6  # Longer than the hush inside a word, before a p or a t.
_QUIETEST_POWER = 2.0**-30  # One step of 16-bit audio.
_LOUDEST = 10.0  # Filters overshoot 1 a little, but samples on an integer's scale go far past this.
_SPEECH_POWER_RATIO = 2.5  # Speech rises at least this far above its background.


class AudioSegment(NamedTuple):
    """A stretch of audio, with its start and end in seconds."""

    samples: Samples
    start: float
    end: float


def read_segments(path: FilePath, *, longest_seconds: float) -> Iterator[AudioSegment]:
    """Yield all of a file as 16 kHz mono between -1 and 1, split at pauses where it is long."""
    start = 0
    for samples in _split(_read_blocks(path), round(longest_seconds * SAMPLE_RATE)):
        end = start + len(samples)
        peak = np.abs(samples).max(initial=1)  # Floating-point files can go past 1.
        yield AudioSegment(samples / peak, start / SAMPLE_RATE, end / SAMPLE_RATE)
        start = end


def as_samples(given: Any) -> Samples:
    """Check the array or tensor that a caller has given a decoder, which would take any numbers."""
    samples = np.asarray(given)
    if samples.dtype.kind not in "fiu":
        raise TypeError("give an array of samples, or for a file, call rerank.transcribe")
    if samples.ndim == 0 or samples.size > max(samples.shape):
        problem = f"the samples have the shape {samples.shape}"
        raise InputError(problem, "Give one channel of one utterance")
    if (peak := np.abs(samples, dtype=np.float32).max(initial=0)) > _LOUDEST:
        remedy = "Scale them to between -1 and 1: divide 16-bit ones by 32768"
        raise InputError(f"the samples reach {peak:g}", remedy)
    return samples.astype(np.float32, copy=False).ravel()


def is_silent(samples: Samples) -> bool:
    """Tell whether there is nothing but silence or a steady noise, in which decoders hear words."""
    power = _frame_power(samples)
    return len(power) < 2 or bool(power.max() < _SPEECH_POWER_RATIO * power.min())


def check_audio(path: FilePath) -> None:
    """Raise unless the file opens as audio. A pipe can be read only once, so it passes."""
    if path != "-" and not Path(path).is_fifo():
        with _open(path):
            pass


def is_audio(path: FilePath) -> bool:
    """Tell whether there is an audio file at this path."""
    if path == "-" or not Path(path).is_file():
        return False
    try:
        check_audio(path)
    except InputError:
        return False
    return True


@contextmanager
def _open(path: FilePath) -> Iterator[soundfile.SoundFile]:
    source: int | str | bytes
    if path == "-":
        source = standard_input()  # On Windows, libsndfile takes "-" for a file's name.
    else:
        Path(path).stat()  # For a missing file, libsndfile says only "System error".
        # As bytes, a name need not be valid in the locale's encoding.
        source = os.fspath(path) if os.name == "nt" else os.fsencode(path)
    remedy = "Give a whole WAV, FLAC, Ogg or MP3 file, or a WAV stream; ffmpeg converts others"
    if path != "-" and Path(path).is_dir():
        raise InputError("this is a folder", "Give its audio files, as in FOLDER/*.wav", path)
    if Path(path).suffix.lower() == ".raw":
        raise InputError("raw audio does not say its sample rate", remedy, path)
    try:
        with soundfile.SoundFile(source, closefd=False) as file:
            yield file
    except soundfile.LibsndfileError as error:
        problem = f"cannot read this as audio ({error.error_string.rstrip('.')})"
        raise InputError(problem, remedy, path) from None


def _read_blocks(path: FilePath) -> Iterator[Samples]:
    with (
        _open(path) as file,
        progress(f"Decoding {Path(path).name}", file.frames, show=file.seekable()) as report,
    ):
        resampler = soxr.ResampleStream(file.samplerate, SAMPLE_RATE, 1)
        size, done = min(file.samplerate, _BLOCK_FRAMES), 0
        while len(block := file.read(size, dtype="float32", always_2d=True)):
            if not np.isfinite(block).all():
                raise InputError("some samples are not numbers", "Export the audio again", path)
            yield resampler.resample_chunk(block.mean(axis=1))
            report(done := done + len(block))
        yield resampler.resample_chunk(np.empty(0, np.float32), last=True)


def _split(blocks: Iterable[Samples], longest: int) -> Iterator[Samples]:
    pending = np.empty(0, np.float32)
    for block in blocks:
        pending = np.concatenate([pending, block])
        while len(pending) > longest:
            earliest = longest // 4
            cut = earliest + _quietest_point(pending[earliest:longest])
            yield pending[:cut]
            pending = pending[cut:]
    yield pending


def _quietest_point(samples: Samples) -> int:
    stretches = np.convolve(_frame_power(samples), np.ones(_PAUSE_FRAMES), "valid")
    return (int(stretches.argmin()) + _PAUSE_FRAMES // 2) * _FRAME


def _frame_power(samples: Samples) -> NDArray[np.float64]:
    changes = np.diff(samples).astype(np.float64)  # Leaves out hum and any constant offset.
    frames = changes[: len(changes) // _FRAME * _FRAME].reshape(-1, _FRAME)
    power: NDArray[np.float64] = np.square(frames).mean(axis=1)
    return power.clip(min=_QUIETEST_POWER)
