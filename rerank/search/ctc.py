"""Search a CTC model's output for its best sentences."""

import math
import threading
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from arpa_io.support.arrays import MISSING, Bytes, Ints
from arpa_io.text.normalizing import has_unspaced
from rerank.kernels.ctc_beam import MOST_LABELS, search_frames
from rerank.kernels.ctc_paths import JOINT, PATH, best_sentences
from rerank.kernels.ctc_prefixes import PREFIX, SEARCH, STEP
from rerank.kernels.ctc_steering import CURSOR
from rerank.lists.emissions import DEFAULT_BEAM, DEFAULT_NBEST, CTCOptions, Emissions, Frames
from rerank.lists.labels import Labels
from rerank.lists.nbest import Hypothesis, NBest, TimedWord
from rerank.lists.runs import starts_of
from rerank.search.ctc_steering import Steering
from rerank.search.guide import Guide

_PATHS_PER_SENTENCE = 6  # Several paths may write the same text.
_JOINT = chr(JOINT)

_STEERINGS: WeakKeyDictionary[Guide, dict[Labels, Steering]] = WeakKeyDictionary()
_BUILDING = threading.Lock()  # Threads that start together would each build the same lexicon.


def search(spaces: Sequence[Emissions], guide: Guide) -> list[NBest]:
    """Return the best sentences of each matrix."""
    lists = []
    for emissions in spaces:
        beam = Beam(emissions.options, guide)
        beam.advance(emissions.frames)
        lists.append(emissions.as_nbest(beam.sentences()))
    return lists


class _Alphabet(NamedTuple):
    """The labels as kernels take them. One more, at the end, stands for the start of a sentence."""

    heard_as: Ints  # Each label itself or, if it writes nothing, the blank.
    space: int
    starts: Ints
    texts: Bytes


class Beam:
    """A search under way, which takes frames in one or more chunks. A chunk may be empty."""

    def __init__(self, options: CTCOptions, guide: Guide) -> None:
        labels, beam = options.labels, options.beam
        self._options, self._alphabet = options, _alphabet(labels)
        with _BUILDING:
            steerings = _STEERINGS.setdefault(guide, {})
            if labels not in steerings:
                steerings[labels] = Steering(guide, labels)
        self._steering = steerings[labels]
        most_labels = min(MOST_LABELS, len(labels), max(beam // 2, 4))
        margin, label_margin = _margins(options, self._steering.strength)
        given = {
            "floor": math.exp(-margin),
            "label_margin": label_margin,
            "beam": beam,
            "models": self._steering.models,
            "blank": labels.blank,
            "space": self._alphabet.space,
            "most_labels": most_labels,
        }
        self._search = np.array([tuple(given.get(name, 0) for name in SEARCH.names or ())], SEARCH)
        room = beam * (most_labels + 1) + 1
        self._prefixes = np.empty(room, PREFIX)
        self._cursors = np.empty((room, self._steering.cursors), CURSOR)
        self._history = np.empty(4 * room, STEP)
        self._scratch = np.empty(9 * room, np.int64), np.empty((2, room)), np.zeros(len(labels) + 1)
        self._trail: list[tuple[int, int]] = []  # The leader's steps, each with its text's length.
        self._text = b""

    def advance(self, frames: Frames) -> None:
        """Search more frames, which `as_frames` has checked."""
        while True:
            done = search_frames(
                frames.logits, frames.peaks, self._alphabet.heard_as, *self._state, *self._scratch
            )
            if done == len(frames.peaks):
                return
            frames = Frames(frames.logits[done:], frames.peaks[done:])
            self._grow_history()

    def sentences(self) -> list[Hypothesis]:
        """Return the best sentences if the speech ends here, best first, with acoustic scores."""
        nbest, frames_done = self._options.nbest, int(self._search["frame"][0])
        if self._search["steps"][0] + self._options.beam > len(self._history):
            self._grow_history()
        paths, scores = np.empty(_PATHS_PER_SENTENCE * nbest, PATH), np.empty((nbest, 2))
        scratch = np.empty((3, max(len(paths), frames_done) + 2), np.int64)
        size, room = MISSING, (nbest + 1) * (frames_done // 4 + 8)
        while size == MISSING:
            room *= 2
            out, frames = np.empty(room, np.uint8), np.empty((room // 2, 2), np.int64)
            alphabet = self._alphabet.starts, self._alphabet.texts
            size, count = best_sentences(
                *self._state, *alphabet, paths, scratch, out, frames, scores
            )
        written = out[:size].tobytes().decode(errors="replace")
        words = filter(None, written.replace(_JOINT, " ").replace("\n", " ").split(" "))
        seconds = (frames[:count].T * self._options.frame_seconds).round(6).tolist()
        # The sentences have most of their words in common, so each word is made only once.
        timed = map(cache(TimedWord), words, *seconds)
        lines = written.split("\n")[:-1]
        totals, acoustic = scores[: len(lines)].T.tolist()
        hypotheses = [
            Hypothesis(
                line.replace(_JOINT, ""),
                min(score, 0.0),
                timed_words=list(islice(timed, line.count(" ") + line.count(_JOINT) + bool(line))),
            )
            for line, score in zip(lines, acoustic, strict=True)
        ]
        return [hypotheses[i] for i in sorted(range(len(lines)), key=lambda i: -totals[i])]

    def leading_text(self) -> str:
        """Return the best prefix so far. Only what has changed since the last call is traced."""
        beam = self._prefixes[: self._search["prefixes"][0]]
        leader = beam[(beam["blank"] + beam["nonblank"]).argmax()]
        steps, at, trail = [], int(leader["before"]), self._trail
        while True:
            while trail and trail[-1][0] > at:  # Steps are numbered in the order of time.
                trail.pop()
            if at == MISSING or (trail and trail[-1][0] == at):
                break
            steps.append(at)
            at = int(self._history["before"][at])
        text = bytearray(self._text[: trail[-1][1] if trail else 0])
        for at in reversed(steps):
            self._append(text, self._history["label"][at])
            trail.append((at, len(text)))
        self._text = bytes(text)
        self._append(text, leader["label"])
        return text.decode(errors="replace").rstrip(" ")

    def _append(self, text: bytearray, label: int) -> None:
        if label != MISSING:
            starts = self._alphabet.starts
            piece = self._alphabet.texts[starts[label] : starts[label + 1]].tobytes()
            piece = piece.replace(_JOINT.encode(), b"")
            text += piece.lstrip(b" ") if not text or text.endswith(b" ") else piece

    @property
    def _state(self) -> tuple[Ints, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self._steering.handle, self._search, self._prefixes, self._cursors, self._history

    def _grow_history(self) -> None:
        longer = np.empty(2 * len(self._history), STEP)
        longer.view(np.uint8)[: self._history.nbytes] = self._history.view(np.uint8)
        self._history = longer


def _margins(options: CTCOptions, strength: float) -> tuple[float, float]:
    """Return how far a prefix may trail the best, and a label its frame's best, as natural logs.

    Stronger models can make up for a greater gap. A wider beam or a longer list widens both too.
    """
    strength = min(max(strength, 0.5), 3.0)
    longer = max(math.log(options.nbest / DEFAULT_NBEST), 0)
    wider = (2 + math.log(options.beam)) / (2 + math.log(DEFAULT_BEAM))
    return (8 + 5 * strength + 2 * longer) * wider, (8 + 1.5 * strength + longer) * wider


@lru_cache(maxsize=8)
def _alphabet(labels: Labels) -> _Alphabet:
    heard_as = np.where(list(map(bool, labels.texts)), np.arange(len(labels)), labels.blank)
    texts = [
        "".join(f"{_JOINT}{c}{_JOINT}" if has_unspaced(c) else c for c in text)
        for text in [*labels.texts, " "]
    ]
    encoded = [text.encode(errors="surrogateescape") for text in texts]
    starts = starts_of(np.array(list(map(len, encoded))))
    return _Alphabet(heard_as, texts.index(" "), starts, np.frombuffer(b"".join(encoded), np.uint8))
