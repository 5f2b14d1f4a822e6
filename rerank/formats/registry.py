"""The formats by name, and how each is recognised."""

import re
from importlib import import_module

from arpa_io.errors import InputError, excerpt
from rerank import plugins
from rerank.formats.binary import KALDI_TEXT_LATTICE, is_kaldi_lattice
from rerank.formats.json_values import is_json
from rerank.formats.source import Reader, Source
from rerank.formats.table import header_of

ENTRY_POINTS = "rerank.formats"

READERS = {
    "jsonl": "jsonl:read",
    "tsv": "table:read",
    "csv": "table:read",
    "parquet": "parquet:read",
    "espnet": "espnet:read",
    "kaldi": "kaldi:read",
    "slf": "slf:read",
    "ctc": "emissions:read",
    "nemo": "nemo:read",
    "srilm": "srilm:read",
    "moses": "moses:read",
    "wenet": "wenet:read",
    "vosk": "vosk:read",
    "google": "google:read",
    "riva": "google:read",
    "azure": "azure:read",
    "aws": "aws:read",
    "mlm-scoring": "datasets:read_mlm_scoring",
    "hypr": "datasets:read_hypr",
    "hyporadise": "datasets:read_hyporadise",
}

# The first that is found in a JSON file names its format. No string's inside can match these.
_JSON_KEYS = {
    "jsonl": r'"hypotheses"\s*:',
    "nemo": r'"beams"\s*:',
    "hypr": r'"hyps"\s*:',
    "mlm-scoring": r'"hyp_\d+"\s*:\s*\{',
    "azure": r'"(?:RecognitionStatus|NBest|(?:combinedR|r)ecognizedPhrases)"\s*:',
    "aws": r'"(?:jobName|transcripts)"\s*:',
    "google": r'"(?:results"\s*:\s*(?:\[|\{\s*"gs:)|(?:total_?[Bb]illed|speech_?[Ee]vent)\w+"\s*:'
    r'|@type"\s*:\s*"type.googleapis.com/google.cloud.speech)',
    "vosk": r'"(?:partial"\s*:|alternatives"\s*:\s*\[\s*\{\s*"(?:confidence|text|result)")',
    "hyporadise": r'"input"\s*:\s*\[',
}
_NUMBER = r"-?[\d.]++(?:e[-+]?\d++)?"
_SRILM_ROW = rf" *+(?=-|\d+\.){_NUMBER}[ \t]++{_NUMBER}[ \t]++\d++(?:[ \t].*+)?\n\s*+"
_NUMPY_FILE = rb"(?s)\x93NUMPY|PK\x03\x04.{26,1000}?\.npy"  # An array, or a zip file of them.
_OPENINGS = {
    "srilm": rf"NBestList[12]\.0\s|(?:{_SRILM_ROW}){{5}}|(?:{_SRILM_ROW})++\Z",
    "kaldi": KALDI_TEXT_LATTICE,
    "slf": r"(?:\s*+#.*+)*+\s*+(?:VERSION|V|UTTERANCE|U|NODES|N|lmscale|lmname|base)=\S",
    "moses": r"\S+ *\|\|\|.*?\|\|\|",
    "wenet": r"wav \S+ *\n(?:\s*wav \S+ *\n)*+\s*(?:candidate |\Z)",
}
_NEMO_BEAM = rf"[^\t\n]*\t{_NUMBER}\n"
_FIRST_RANK = r"(?m)^\S+-1\s"
_NUMBERED_WORDS = r"\A(?:\S*+[ \t\d]*+(?:\n|\Z))++\Z"
_SAMPLE = 4096
# These could as well be plain transcripts, so they are only suggested.
_HINTS = {
    r"\S+-\d+\s": "For Kaldi's N-best lists, add --ac-cost and --lm-cost, or --format kaldi",
    _NEMO_BEAM: "For NeMo's beams, add --manifest",
    r"[^{[].*[\t,;]": "A table needs a header with id and text, or --column id=NAME and text=NAME",
}


def recognise(source: Source) -> str | None:
    """Return the format's name, if the options or the content make it certain."""
    implied = _implied_by_options(source)
    return implied if implied and not re.match(_NUMPY_FILE, source.opening) else _by_content(source)


def recognise_among_others(source: Source, named: str | None) -> str | None:
    """Like `recognise`, where options for Kaldi or NeMo may be meant for another system's file."""
    asked = named.lower() if named else _implied_by_options(source)
    if asked not in ("kaldi", "nemo"):
        return named or _by_content(source)
    words = _NUMBERED_WORDS if source.options.symbols else _FIRST_RANK
    rows = words if asked == "kaldi" else _NEMO_BEAM
    return _by_content(source) or (asked if re.search(rows, source.head[:_SAMPLE]) else None)


def _implied_by_options(source: Source) -> str | None:
    options = source.options
    if options.ac_cost or options.lm_cost or options.symbols or is_kaldi_lattice(source.opening):
        return "kaldi"
    return "nemo" if options.manifest else None


def _by_content(source: Source) -> str | None:
    if re.match(_NUMPY_FILE, source.opening):
        return "ctc"
    if is_kaldi_lattice(source.opening):
        return "kaldi"
    if source.is_parquet:
        return "parquet"
    head = source.head
    if is_json(head):
        return next((name for name, keys in _JSON_KEYS.items() if re.search(keys, head)), None)
    for name, opening in _OPENINGS.items():
        if re.match(opening, head):
            return name
    return "tsv" if header_of(source) else None


def format_of(source: Source) -> str:
    """Return the format's name, or raise an error that lists the candidates."""
    if name := recognise(source):
        return name
    head = source.head
    hints = [hint for opening, hint in _HINTS.items() if re.match(opening, head)]
    # On a live stream, the first lines may be the bad ones.
    may_be_ours = not hints or head.count("\n") == 1 or '"hypotheses"' in head
    if not head or (source.live and may_be_ours):
        return "jsonl"
    raise InputError(
        f"no N-best format is certain from {excerpt(head.partition(chr(10))[0])}",
        ". ".join([*hints[:1], f"Name the format with --format: {_names()}"]),
    )


def reader_for(name: str) -> Reader:
    """Return a format's reader: ours, or the one that another package offers."""
    if name.lower() in READERS:
        module, function = READERS[name.lower()].split(":")
        reader: Reader | None = getattr(import_module(f"{__package__}.{module}"), function)
    else:
        reader = plugins.load(ENTRY_POINTS, name)
    if reader is None:
        raise InputError(f"there is no format {excerpt(name)}", f"Choose from {_names()}")
    return reader


def _names() -> str:
    return ", ".join([*READERS, *plugins.names(ENTRY_POINTS)])
