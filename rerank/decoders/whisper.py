"""Whisper through transformers, with beams that really differ."""

import copy
from typing import TYPE_CHECKING, Any

from arpa_io.errors import InputError, excerpt, notify, require
from arpa_io.text.normalizing import normalize, space_unspaced
from rerank.decoders.generation import from_transformers
from rerank.decoders.loading import loading
from rerank.decoders.whisper_times import align_words
from rerank.lists.nbest import Hypothesis, NBest

if TYPE_CHECKING:
    from rerank.decoders.audio import Samples

DEFAULT_MODEL = "openai/whisper-base"
DEFAULT_BEAMS = 10

_NO_SPEECH_PROBABILITY = 0.6  # This and the next are the thresholds of the Whisper paper.
_UNSURE_LOG_PROB = -1.0
_TOKENS_PER_SECOND = 15  # More than anyone speaks; a beam that gets there is looping.


class Whisper:
    """A Whisper model, by its name on the Hugging Face hub or its folder.

    `language` is a code such as "en" or "zh"; by default it is detected in each utterance.
    `device` is by default a GPU, if there is one.
    """

    longest_seconds = 30.0

    def __init__(
        self,
        model: str = DEFAULT_MODEL,
        *,
        language: str | None = None,
        nbest: int = DEFAULT_BEAMS,
        device: str | None = None,
    ) -> None:
        if nbest < 1:
            raise ValueError(f"nbest must be at least 1, got {nbest}")
        self._torch = require("torch", package="torch transformers")
        self._transformers = require("transformers")
        self._processor, self._model = _load(model, device)
        self._config = self._model.generation_config
        self._languages = self._language_tokens(language)
        self._nbest = nbest

    def decode(self, samples: "Samples") -> NBest:
        """Decode one utterance of 16 kHz samples between -1 and 1. The first text is timed."""
        from rerank.decoders.audio import SAMPLE_RATE, as_samples

        samples = as_samples(samples)
        seconds = len(samples) / SAMPLE_RATE
        if seconds > self.longest_seconds:
            problem = f"Whisper hears {self.longest_seconds:g} seconds at a time, not {seconds:g}"
            raise InputError(problem, "Use rerank.transcribe, which splits at pauses")
        features = self._processor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
        with self._torch.inference_mode():
            encoded = self._model.get_encoder()(
                features.input_features.to(self._model.device, self._model.dtype)
            )
            prompt, no_speech = self._prompt(encoded)
            output = self._search(encoded, prompt, seconds, length_penalty=1.0)
            if looped := self._config.eos_token_id not in output.sequences[0]:
                # A loop has a fine mean per token but a poor sum.
                output = self._search(encoded, prompt, seconds, length_penalty=0.0)
        beams = from_transformers(output, self._processor.tokenizer).hypotheses
        tokens = int((output.beam_indices[0] >= 0).sum())
        if no_speech > _NO_SPEECH_PROBABILITY and (beams[0].score or 0) / tokens < _UNSURE_LOG_PROB:
            return NBest("", [Hypothesis("", 0.0)])
        if looped:
            notify(f"Whisper looped, so words may be missing from {excerpt(beams[0].text)}")
        hypotheses = _distinct(beams)[: self._nbest]
        if first := next((h for h in hypotheses if h.text), None):
            with self._torch.inference_mode():
                first.timed_words = align_words(
                    self._model, self._processor.tokenizer, encoded, prompt, first.text, seconds
                )
        return NBest("", hypotheses)

    def _language_tokens(self, language: str | None) -> list[int]:
        """Return the tokens of the languages to choose from: none in an English-only model."""
        known = getattr(self._config, "lang_to_id", None) or {}
        if language is None or (language.lower() == "en" and not known):
            return list(known.values())
        if (token := f"<|{language.lower()}|>") not in known:
            codes = " ".join(sorted(name.strip("<|>") for name in known)) or "en"
            raise InputError(f"this model has no language {language!r}", f"Choose from: {codes}")
        return [known[token]]

    def _prompt(self, encoded: Any) -> tuple[list[int], float]:
        """Return the tokens that start a transcript, and the probability that nobody speaks."""
        config = self._config
        prompt = [config.decoder_start_token_id]
        logits = self._model(encoder_outputs=encoded, decoder_input_ids=self._row(prompt)).logits
        first = logits[0, 0].softmax(0)
        if self._languages:
            language = self._languages[first[self._languages].argmax()]
            prompt += [language, config.task_to_id["transcribe"]]
        no_speech_token = config.no_timestamps_token_id - 1
        return [*prompt, config.no_timestamps_token_id], float(first[no_speech_token])

    def _search(
        self, encoded: Any, prompt: list[int], seconds: float, *, length_penalty: float
    ) -> Any:
        # Whisper's own generate() would return the best beam N times.
        beams = max(self._nbest, 2)
        length = len(prompt) + round(_TOKENS_PER_SECOND * (seconds + 1))
        return self._transformers.GenerationMixin.generate(
            self._model,
            encoder_outputs=copy.copy(encoded),  # The search expands it in place.
            decoder_input_ids=self._row(prompt),
            max_length=min(length, self._model.config.max_target_positions),
            num_beams=beams,
            num_return_sequences=beams,
            length_penalty=length_penalty,
            return_dict_in_generate=True,
            output_scores=True,
        )

    def _row(self, tokens: list[int]) -> Any:
        return self._torch.tensor([tokens], device=self._model.device)


def _load(name: str, device: str | None) -> tuple[Any, Any]:
    """Return a model's processor and network. Weights come from safetensors, which run no code."""
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    from rerank.devices import choose_device

    place = choose_device(device)
    with loading("Whisper", name, DEFAULT_MODEL):
        processor = WhisperProcessor.from_pretrained(name, clean_up_tokenization_spaces=False)
        network: Any = WhisperForConditionalGeneration.from_pretrained(
            name, use_safetensors=True, dtype="float32" if place.type == "cpu" else "auto"
        )
        if not hasattr(network.generation_config, "no_timestamps_token_id"):
            raise ValueError("its generation_config.json is missing or outdated")
    return processor, network.to(place)


def _distinct(beams: list[Hypothesis]) -> list[Hypothesis]:
    """Keep the first of the beams that differ only in case, punctuation and spacing."""
    by_words: dict[str, Hypothesis] = {}
    for beam in beams:
        by_words.setdefault(" ".join(space_unspaced(normalize(beam.text)).split()), beam)
    return list(by_words.values())
