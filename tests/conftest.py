import os
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import arpa_io
import rerank

ROOT = Path(__file__).parent.parent

# Kernels check their indices, here and in every process that a test starts. Those that users get do
# not, so test_warmup.py checks that the two give the same results.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")

# No deadline, since an example may pay for compiling a kernel.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def compiled():
    """So that no command under test has to say that it is compiling."""
    rerank.warm_up()


@pytest.fixture(scope="session")
def data():
    """The folder of real lists, texts and models, which is not part of the repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("no real data beside the checkout")
    return folder


@pytest.fixture(scope="session")
def fixtures():
    return ROOT / "fixtures"


@pytest.fixture(scope="session")
def kenlm():
    return pytest.importorskip("kenlm")


@pytest.fixture(scope="session")
def cli():
    """Run `rerank` in a process of its own, and check its exit status and that it ends cleanly."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "rerank", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == status, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def train():
    """Train a model on a few sentences, without the notice that such a small text draws."""

    def run(sentences, **options):
        with warnings.catch_warnings(action="ignore", category=arpa_io.Notice):
            return arpa_io.train(sentences, **options)

    return run


@pytest.fixture(scope="session")
def english_arpa(train, fixtures, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "en.arpa"
    train((fixtures / "en.txt").read_text().splitlines()).save(path)
    return path
