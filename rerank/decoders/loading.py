"""Say in one line why a model from the Hugging Face hub, or from a folder, did not load."""

from collections.abc import Iterator
from contextlib import contextmanager

from arpa_io.errors import InputError


@contextmanager
def loading(kind: str, name: str, example: str) -> Iterator[None]:
    """Turn the libraries' errors into an InputError. `example` names a model that would do."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Damaged files raise many kinds, and bare Exception too.
        reason = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
        remedy = f"Give a folder with safetensors weights and no code, or a name such as {example}"
        raise InputError(f"cannot load the {kind} model {name!r} ({reason})", remedy) from None
