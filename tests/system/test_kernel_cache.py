"""How kernels are compiled. A cached one is used only while it is whole and up to date."""

import json
import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from arpa_io.kernels import words
from arpa_io.kernels.jit import routine

FILES = {
    "__init__.py": "",
    "limits.py": "import numpy as np\nBASE = 1\nTABLE = np.array([10])",
    "sizes.py": "SIZE = 100",
    "deep.py": "STEP = 1000",
    "routines.py": """
from arpa_io.kernels.jit import routine
from toy.deep import STEP

@routine
def step():
    return STEP + 10000
""",
    "kernels.py": """
import numpy as np
from arpa_io.kernels.jit import allocating_kernel, kernel
from toy import sizes
from toy.limits import BASE, TABLE
from toy.routines import step

@kernel
def total(index):
    return BASE + TABLE[index] + sizes.SIZE + step()

@allocating_kernel
def empty(size):
    return np.empty(size)
""",
}

TOTAL = """
from toy.kernels import total
result = total(0), "loaded" if total.stats.cache_hits else "compiled"
"""


@pytest.fixture
def toy(tmp_path):
    """A package with kernels of its own."""
    (tmp_path / "toy").mkdir()
    for name, text in FILES.items():
        (tmp_path / "toy" / name).write_text(text)
    return tmp_path / "toy"


def run(toy, script=TOTAL):
    """Run a script in a new process, and return its `result`."""
    command = [sys.executable, "-B", "-c", f"{script}\nimport json\nprint(json.dumps(result))"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(toy.parent / "cache")}
    done = subprocess.run(command, cwd=toy.parent, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def test_a_change_to_anything_that_a_kernel_imports_recompiles_it(toy):
    expected = 11111
    assert run(toy) == [expected, "compiled"]
    for name, old, new, added in [
        ("limits.py", "BASE = 1", "BASE = 2", 1),
        ("limits.py", "[10]", "[20]", 10),
        ("sizes.py", "100", "200", 100),
        ("deep.py", "1000", "2000", 1000),
        ("routines.py", "10000", "20000", 10000),
    ]:
        (toy / name).write_text((toy / name).read_text().replace(old, new))
        expected += added
        assert run(toy) == [expected, "compiled"]
    os.utime(toy / "kernels.py", (0, 0))  # Copying an install into an image can change its dates.
    assert run(toy) == [expected, "loaded"]


def test_a_damaged_file_is_compiled_and_written_again(toy):
    run(toy)
    (file,) = (toy.parent / "cache").glob("*/*")
    whole = file.read_bytes()
    inside_the_code = whole[:500] + bytes([whole[500] ^ 1]) + whole[501:]
    for damaged in b"", whole[: len(whole) // 2], inside_the_code:
        file.write_bytes(damaged)
        assert run(toy) == [11111, "compiled"]
    assert run(toy) == [11111, "loaded"]


def test_loading_leaves_the_compiler_alone_and_it_still_works_afterwards(toy):
    script = """
import sys, numba, numpy as np
from toy.kernels import empty, total
result = [total(0), len(empty(3)), "numba.np.linalg" in sys.modules]
result.append(numba.njit(lambda: np.ones(len(empty(2))).sum() + total(0) + len(str(12)))())
"""
    assert run(toy, script) == [11111, 3, True, 11115]
    assert run(toy, script) == [11111, 3, False, 11115]


def test_a_routine_is_compiled_once_whatever_constants_it_is_given():
    @routine
    def plus(number, step):
        return number + step

    @routine
    def count(stop):
        total = 0
        while total < stop:
            total = plus(total, 3)
        return plus(total, 100)

    assert numba.njit(lambda stop: count(stop))(7) == 109
    assert plus.signatures == [(numba.int64, numba.int64)]


@pytest.mark.skipif(os.environ.get("NUMBA_BOUNDSCHECK") == "0", reason="bounds checks are off")
def test_the_tests_catch_an_index_that_is_out_of_range(toy):
    text, one = np.zeros(16, np.uint8), np.zeros(1, np.int64)
    words.word_keys(text, one + 8, one + 16, 0, one.copy(), one.copy())
    with pytest.raises(IndexError):  # A read of eight bytes, of which the last is past the end.
        words.word_keys(text, one + 9, one + 16, 0, one.copy(), one.copy())
    with pytest.raises(IndexError):  # A write, with no room for it.
        words.word_keys(text, one, one + 1, 0, one[:0], one.copy())
    with pytest.raises(AssertionError, match="IndexError"):  # In another process.
        run(toy, TOTAL.replace("total(0)", "total(1)"))
