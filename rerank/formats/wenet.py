"""WeNet's `decoder_main --output_nbest`: a `wav ID` line, then `candidate SCORE TEXT` lines."""

from collections.abc import Iterator

from arpa_io.errors import InputError, excerpt
from rerank.formats.scores import parse_score
from rerank.formats.source import Source
from rerank.lists.nbest import Hypothesis, NBest


def read(source: Source) -> Iterator[NBest]:
    nbest, start = None, None
    for line in source.lines():
        fields = line.split(None, 2)
        if fields[0] == "candidate" and len(fields) > 1 and nbest:
            text = fields[2].rstrip() if len(fields) > 2 else ""
            nbest.hypotheses.append(Hypothesis(text, parse_score(fields[1])))
        elif fields[0] == "wav" and len(fields) == 2:
            source.line, start = start, source.line  # An error in a list is reported at its start.
            if nbest:
                yield nbest
            nbest = NBest(fields[1], [])
        else:
            remedy = "Give `wav ID`, and then `candidate SCORE TEXT` for each hypothesis"
            raise InputError(f"{excerpt(line)} does not fit WeNet's format", remedy)
    source.line = start
    if nbest:
        yield nbest
