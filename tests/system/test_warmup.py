"""After `rerank warmup`, nothing compiles, and kernels without bounds checks work as those with."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

# One process runs them all, since starting one costs more than they do.
JOBS = """
lm train en.txt -o en.arpa.gz
lm train en.txt -o en.ngram --order 5 --prune 0,0,1 --vocabulary-size 50
lm train en.txt -o wb.arpa --smoothing witten-bell --order 1
lm train en.txt -o gt.arpa --smoothing good-turing
lm train zh.txt -o zh.ngram
lm train zh.ref.txt -o zh.arpa --tokens word
lm score en.ngram en.txt --words
lm score en.arpa.gz en.txt
lm sample en.ngram --seed 1
lm check en.ngram
lm check en.arpa.gz
lm info zh.ngram
lm convert en.ngram rounded.ngram --bits 8
lm convert rounded.ngram rounded.arpa
lm convert kenlm/both.bin trie.ngram --compact
lm score kenlm/probing.bin en.txt
lm score kenlm/both.bin en.txt
lm score trie.ngram en.txt
lm convert en.ngram copy.arpa --normalize
lm mix en.ngram en.arpa.gz wb.arpa --fit en.txt -o mix.arpa
lm prune en.ngram --threshold 1e-3 --classic -o small.arpa
lm prune en.arpa.gz --max-ngrams 200 -o small.ngram
lm add-words en.ngram words --like the -o more.arpa
tune en.nbest.jsonl --ref en.ref.txt --lm en.ngram --recombine -o weights.json
pick en.nbest.jsonl --weights weights.json --mbr --hot-words words --to jsonl
pick en.nbest.jsonl --lm en.arpa.gz --context live
pick zh.nbest.jsonl --lm zh.ngram --lm zh.arpa
pick en.nbest.jsonl --lm en.ngram --recordings recordings --to jsonl
pick kaldi/compact.ark --symbols kaldi/words.txt --lm kaldi/new.arpa --old-lm kaldi/old.arpa
convert kaldi/lattices.txt --symbols kaldi/words.txt -o lattices.jsonl
pick emissions.npz --labels labels --lm en.ngram --hot-words words --to jsonl --words
eval zh.nbest.jsonl --ref zh.ref.txt --alignments
explain en.nbest.jsonl --id en-1 --lm en.ngram
report en.nbest.jsonl --ref en.ref.txt --lm en.ngram -o report.html
"""

SCRIPT = """
import json, sys
from importlib import import_module
from pathlib import Path
from numba.core import event
from numba.core.caching import NullCache
from numba.core.dispatcher import Dispatcher

with event.install_recorder("numba:compile") as recorder:
    from arpa_io import kenlm
    from rerank.cli import rerank

    for job in sys.argv[1].strip().splitlines():
        rerank.main(job.split(), standalone_mode=False)
    model, state = kenlm.Model("en.ngram"), kenlm.State()
    model.score("a"), list(model.full_scores("a")), model.BaseScore(state, "a", state), hash(state)
compiled = {str(event.data["dispatcher"]) for _, event in recorder.buffer}

uncached = []
for package in "arpa_io.kernels", "rerank.kernels":
    for file in Path(import_module(package).__file__).parent.glob("[!_]*.py"):
        for name, value in vars(import_module(f"{package}.{file.stem}")).items():
            if isinstance(value, Dispatcher) and not isinstance(value._cache, NullCache):
                if not any(Path(value._cache.cache_path).glob(f"{value._cache.name}-*")):
                    uncached.append(name)
Path("found.json").write_text(json.dumps({"compiled": sorted(compiled), "uncached": uncached}))
"""


def run_jobs(work, fixtures, **variables):
    """Run JOBS in a new folder, and return what they print."""
    shutil.copytree(fixtures, work)
    shutil.copytree(fixtures.parent / "tests/toolbox/data/kenlm", work / "kenlm")
    shutil.copytree(fixtures.parent / "tests/lattices/kaldi", work / "kaldi")
    (work / "words").write_text("zebra\n")
    (work / "recordings").write_text("".join(f"en-{n} talk\n" for n in range(1, 9)))
    (work / "labels").write_text("\n".join(["<blank>", "|", *"aehrstw"]))
    np.savez(work / "emissions.npz", u=np.random.default_rng(0).normal(0, 3, (60, 9)))
    command = [sys.executable, "-c", SCRIPT, JOBS]
    result = subprocess.run(command, cwd=work, env=os.environ | variables, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout.decode()


@pytest.fixture(scope="module")
def unchecked(cli, fixtures, tmp_path_factory):
    """The folder and output of JOBS after a warmup, with the kernels that users get."""
    folder = tmp_path_factory.mktemp("warmup")
    built, moved = str(folder / "built"), str(folder / "moved")
    cli("warmup", env=os.environ | {"NUMBA_CACHE_DIR": built, "NUMBA_BOUNDSCHECK": "0"})
    # The docs have a read-only container move its cache to where it can write.
    shutil.move(built, moved)
    work = folder / "work"
    return work, run_jobs(work, fixtures, NUMBA_CACHE_DIR=moved, NUMBA_BOUNDSCHECK="0")


def test_nothing_compiles_after_a_warmup(unchecked):
    work, _ = unchecked
    assert json.loads((work / "found.json").read_text()) == {"compiled": [], "uncached": []}


def test_bounds_checks_change_no_result(unchecked, fixtures, tmp_path):
    work, printed = unchecked
    assert run_jobs(tmp_path / "work", fixtures) == printed
    for file in [*work.glob("*.arpa"), work / "lattices.jsonl", work / "report.html"]:
        assert (tmp_path / "work" / file.name).read_bytes() == file.read_bytes(), file.name
