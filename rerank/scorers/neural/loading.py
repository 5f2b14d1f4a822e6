"""Loading a model, without running its code or unpickling it. Importing this imports torch."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils.hub import cached_file

from arpa_io.errors import InputError
from rerank.decoders.loading import loading
from rerank.devices import choose_device
from rerank.scorers.neural import int8
from rerank.scorers.neural.model import CausalModel
from rerank.scorers.neural.trees import TREE_ARCHITECTURES

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
_INDEX = "model.safetensors.index.json"


def load(name: str, device: str | None, dtype: str | None) -> tuple[CausalModel, str]:
    """Load a model, by default onto a GPU and in the fastest type. Also returns that type."""
    place = choose_device(device)
    with loading("neural", name, "HuggingFaceTB/SmolLM2-135M"), _quiet_transformers():
        dtype = _choose_dtype(dtype, place, _read_config(name).model_type)
        network, tokenizer = _read(name, "float32" if dtype == "int8" else dtype)
        _check(network.to(place), tokenizer)
    if dtype == "int8":
        int8.quantize(network, tokenizer.encode(int8.SAMPLE_TEXT))
    return CausalModel(network, tokenizer), dtype


def revision(name: str) -> str:
    """Return what changes whenever the model does: its commit, or its files' sizes and times."""
    if not Path(name).is_dir():
        config = cached_file(name, "config.json", local_files_only=True)
        return Path(str(config)).parent.name
    kinds = {".json", ".model", ".safetensors"}
    files = sorted(file for file in Path(name).resolve().iterdir() if file.suffix in kinds)
    return repr([(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files])


def _read_config(name: str) -> Any:
    if not (Path(name).is_dir() or _HUB_NAME.fullmatch(name)):
        raise ValueError("there is no such folder")
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    if config.is_encoder_decoder:
        raise ValueError("it is an encoder-decoder model")
    if not all(file.endswith(".safetensors") for file in _named_weights(name, config)):
        raise ValueError("its weights are not all safetensors")
    return config


def _read(name: str, dtype: str) -> tuple[Any, Any]:
    causal: Any = transformers.AutoModelForCausalLM
    network, report = causal.from_pretrained(
        name,
        dtype=dtype,
        attn_implementation="eager",  # On small trees, faster than the CPU's fused kernel.
        trust_remote_code=False,
        use_safetensors=True,
        output_loading_info=True,
    )
    if report["missing_keys"]:  # transformers has filled them with random numbers.
        raise ValueError(f"it has no weights for {min(report['missing_keys'])}")
    return network, transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)


def _named_weights(name: str, config: Any) -> list[str]:
    """Return the files that a model names for itself, which `use_safetensors` does not cover."""
    if named := getattr(config, "transformers_weights", None):
        return [named]
    index = cached_file(name, _INDEX, _raise_exceptions_for_missing_entries=False)
    return list(json.loads(Path(index).read_bytes())["weight_map"].values()) if index else []


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    """Hold back its advice to programmers, and keep its progress bars out of log files."""
    logging: Any = transformers.logging
    verbosity = logging.get_verbosity()
    hide_bars = logging.is_progress_bar_enabled() and not (sys.stderr and sys.stderr.isatty())
    logging.set_verbosity_error()
    if hide_bars:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if hide_bars:
            logging.enable_progress_bar()


def _choose_dtype(wanted: str | None, device: torch.device, architecture: str) -> str:
    """Prefer bfloat16 where the hardware has it. Emulated, it is many times slower."""
    # Other architectures may reach into a layer for its weights, so theirs cannot be replaced.
    has_int8 = int8.is_available(device) and architecture in TREE_ARCHITECTURES
    if wanted == "int8" and not has_int8:
        problem = f"a {architecture} model cannot run in int8 on this {device.type}"
        raise InputError(problem, "Give float32, or no type")
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return wanted or ("bfloat16" if native else "int8" if has_int8 else "float32")


@torch.inference_mode()
def _check(network: Any, tokenizer: Any) -> None:
    """Refuse what transformers loads without complaint, but would give meaningless scores."""
    one, other = (
        network(input_ids=torch.tensor([[3, 4, last]], device=network.device)).logits[0, :2]
        for last in (5, 6)
    )
    if not torch.allclose(one, other, rtol=0.02, atol=0.02):
        raise ValueError("it reads ahead, as a masked language model does")
    if tokenizer.eos_token_id is None or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ValueError("its tokenizer is missing, or has no end token")
