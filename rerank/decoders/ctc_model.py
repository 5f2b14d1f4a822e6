"""wav2vec2 and other CTC models, through transformers."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from arpa_io.errors import require
from rerank.decoders.loading import loading
from rerank.lists.emissions import DEFAULT_BEAM, DEFAULT_NBEST, CTCOptions, Emissions
from rerank.lists.labels import Labels

if TYPE_CHECKING:
    from rerank.decoders.audio import Samples

DEFAULT_MODEL = "facebook/wav2vec2-base-960h"

_LM_FOLDER = "language_model"
_LM_SUFFIXES = ".ngram", ".bin", ".binary", ".klm", ".arpa", ".arpa.gz"  # Quickest to load first.


class CTCModel:
    """A CTC model, by its name on the Hugging Face hub or its folder.

    Its output is left for the reranker to search, with a `beam` and for `nbest` sentences.
    `device` is by default a GPU, if there is one.
    """

    longest_seconds = 20.0

    def __init__(
        self,
        model: str = DEFAULT_MODEL,
        *,
        beam: int = DEFAULT_BEAM,
        nbest: int = DEFAULT_NBEST,
        device: str | None = None,
    ) -> None:
        self._torch = require("torch", package="torch transformers")
        require("transformers")
        self._name, self._beam, self._nbest = model, beam, nbest
        self._extractor, tokenizer, self._network = _load(model, device)
        config = self._network.config
        names = tokenizer.convert_ids_to_tokens(list(range(config.vocab_size)))
        space = getattr(tokenizer, "word_delimiter_token", None)
        self._labels = Labels.of(
            [" " if name == space else name or "" for name in names], config.pad_token_id
        )

    def decode(self, samples: "Samples") -> Emissions:
        """Run the network on one utterance of 16 kHz samples between -1 and 1."""
        from rerank.decoders.audio import SAMPLE_RATE, as_samples

        samples = as_samples(samples)
        features = self._extractor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
        with self._torch.inference_mode():
            logits = self._network(**features.to(self._network.device)).logits[0]
        stride = getattr(self._network.config, "inputs_to_logits_ratio", 0)
        seconds = (stride or len(samples) / len(logits)) / SAMPLE_RATE
        return Emissions.of(logits, CTCOptions(self._labels, self._beam, self._nbest, seconds))

    def language_model(self) -> Path | None:
        """Return the n-gram model that comes with this model, if any, downloading it if need be."""
        folder = Path(self._name)
        if not folder.is_dir():
            from huggingface_hub import snapshot_download

            folder = Path(snapshot_download(self._name, allow_patterns=f"{_LM_FOLDER}/*"))
        found = (sorted(folder.glob(f"{_LM_FOLDER}/*{suffix}")) for suffix in _LM_SUFFIXES)
        return next((paths[0] for paths in found if paths), None)


def _load(name: str, device: str | None) -> tuple[Any, Any, Any]:
    """Return a feature extractor, a tokenizer and a network. No code of the model's own is run."""
    from transformers import AutoFeatureExtractor, AutoModelForCTC, AutoTokenizer

    from rerank.devices import choose_device

    place = choose_device(device)
    with loading("CTC", name, DEFAULT_MODEL):
        # The processor, which would hold the first two, imports pyctcdecode if it finds a model.
        extractor = AutoFeatureExtractor.from_pretrained(name, trust_remote_code=False)
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        network, report = AutoModelForCTC.from_pretrained(
            name,
            use_safetensors=True,
            trust_remote_code=False,
            dtype="float32",
            output_loading_info=True,
        )
        # Only training uses the vector that stands for a masked frame.
        if missing := [key for key in report["missing_keys"] if "masked_spec_embed" not in key]:
            raise ValueError(f"it lacks the weights {min(missing)}")
    return extractor, tokenizer, network.to(place)
