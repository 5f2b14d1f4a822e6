import json
import random

import numpy as np
import pytest


@pytest.fixture(scope="session")
def write_lists(fixtures):
    """Write seeded lists, whose five recordings take turns and so span every file and batch."""
    words = (fixtures / "en.txt").read_text().split()

    def write(path, size, *, ids=True):
        rng = random.Random(path.name)
        with path.open("w") as file:
            for number in range(size):
                hypotheses = [
                    {"text": " ".join(rng.choices(words, k=5)), "score": -3 - rng.random()}
                    for _ in range(9)
                ]
                record = {"hypotheses": hypotheses, "recording": f"talk{number % 5}"}
                if ids:
                    record["id"] = f"{path.stem}-{number}"
                print(json.dumps(record), file=file)
        return path

    return write


@pytest.fixture(params=["lattices", "emissions"])
def to_search(request, fixtures, tmp_path):
    """Three files that fill several batches, each id's recording, and the reader's options."""
    words, rng = (fixtures / "en.txt").read_text().split(), random.Random(0)
    ids = [[f"u{part}-{number}" for number in range(30)] for part in range(3)]
    recordings = {id: f"talk{number % 2}" for part in ids for number, id in enumerate(part)}
    if request.param == "lattices":
        paths = [tmp_path / f"lat.{part}.txt" for part in range(3)]
        for path, own in zip(paths, ids, strict=True):
            with path.open("w") as file:
                for id in own:
                    print(id, file=file)
                    for node in [*range(6)] * 3:
                        print(node, node + 1, rng.choice(words), f"1,{rng.random()},1_1", file=file)
                    print("6\n", file=file)
        return paths, recordings, {"nbest": 150}
    paths, generator = [tmp_path / f"{part}.npz" for part in range(3)], np.random.default_rng(0)
    for path, own in zip(paths, ids, strict=True):
        np.savez(path, **{id: generator.normal(0, 8, (120, 9)) for id in own})
    (tmp_path / "labels.txt").write_text("\n".join(["<pad>", *"|aeorstu"]))
    return paths, recordings, {"labels": tmp_path / "labels.txt", "beam": 8}
