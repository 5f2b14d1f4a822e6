"""What the readers of lattices share."""

from arpa_io.errors import InputError, excerpt
from arpa_io.loading import load
from arpa_io.model import Model
from arpa_io.support.arrays import MISSING
from rerank.formats.shared_files import read_once
from rerank.formats.source import Options
from rerank.lists.lattice import DEFAULT_NBEST, FirstPassModel, Lattice, WordGraph


def old_model(options: Options) -> Model | None:
    """Load the model that is to be taken out of the lattices' scores, if there is one."""
    return read_once(_load, options.old_lm, options.encoding) if options.old_lm else None


def _load(path: str, encoding: str) -> Model:
    return load(path, encoding=encoding)


def as_lattice(id: str, graph: WordGraph, options: Options, old: Model | None) -> Lattice:
    """Make an utterance of a graph."""
    nbest = DEFAULT_NBEST if options.nbest is None else options.nbest
    if old is None:
        return Lattice(id, [], graph=graph, nbest=nbest)
    if graph.lm_scores is None:
        raise InputError("the lattice has no language model scores", "Leave out --old-lm")
    # Taking out the score of an unknown word would give that word a large bonus.
    is_unknown = old.vocabulary.ids(graph.words[1:]) == MISSING
    if is_unknown.any():
        raise InputError(
            f"the word {excerpt(graph.words[1 + is_unknown.argmax()])} is not in the old model",
            "Give --old-lm the ARPA file from which the decoding graph was made",
        )
    return Lattice(id, [], graph=graph, nbest=nbest, first_pass=FirstPassModel(old, True))
