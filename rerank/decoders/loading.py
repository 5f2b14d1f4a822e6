"""Say in one line why a model from the Hugging Face hub, or from a folder, did not load."""

from collections.abc import Iterator
from contextlib import contextmanager

from arpa_io.errors import InputError


@contextmanager
def loading(kind: str, name: str, example: str) -> Iterator[None]:
    """Turn the libraries' errors into an InputError. `example` names a model that would do."""
    from safetensors import SafetensorError

    try:
        yield
    except (OSError, ValueError, TypeError, SafetensorError) as error:
        reason = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
        remedy = f"Give a folder with safetensors weights, or a name such as {example}"
        raise InputError(f"cannot load the {kind} model {name!r} ({reason})", remedy) from None
