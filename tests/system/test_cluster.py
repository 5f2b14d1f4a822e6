"""A Dask cluster of separate processes on this machine gives the local run's output."""

import importlib.metadata
import os
import socket
import sys

import pytest

import arpa_io
import rerank
from rerank.formats import Inputs
from rerank.running.by_file import pick_by_file
from rerank.running.cluster import connect

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


def local_cluster(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",  # Its health checks are served even with no dashboard.
        scheduler_kwargs={"dashboard": False},
        silence_logs=50,
    )


@pytest.fixture(scope="module")
def address():
    with local_cluster(2) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def files(write_lists, tmp_path):
    return [write_lists(tmp_path / f"part{number}.jsonl", 30) for number in range(4)]


@pytest.fixture
def pick(cli, address, english_arpa, tmp_path):
    """Pick with and without the cluster, from another folder than the workers', and compare."""

    def run(paths, *options, status=0):
        command = ["pick", *(path.name for path in paths), "--lm", english_arpa, *options]
        here = cli(*command, cwd=tmp_path, status=status)
        there = cli(*command, "--scheduler", address, cwd=tmp_path, status=status)
        assert there.stderr.replace(f"{tmp_path}{os.sep}", "") == here.stderr
        assert status or there.stdout == here.stdout
        return there

    return run


def test_workers_finish_whole_files(address, english_arpa, files, monkeypatch):
    reranker, written = rerank.Reranker(english_arpa), []
    expected = [f"{r.id} {r.text}" for r in reranker.rank_all(rerank.read(files))]
    monkeypatch.chdir(files[0].parent)
    inputs = Inputs([file.name for file in files])
    with connect(address) as executor:
        rest = pick_by_file(reranker.pipeline, inputs, written.append, to="text", executor=executor)
    assert not list(rest)
    assert "".join(written).splitlines() == expected


def test_output_and_notices(pick, files):
    files[1].write_text("")
    result = pick(files, "--to", "jsonl")
    assert result.stdout.count("\n") == 90
    assert "no N-best lists" in result.stderr


def test_recordings_that_span_files(pick, files):
    assert pick(files, "--context", "recording", "--to", "jsonl").stdout.count("\n") == 120


@pytest.mark.parametrize("way", ["by file", "one file", "in context"])
def test_lattices_and_ctc_output(pick, to_search, tmp_path, way):
    paths, recordings, reading = to_search
    options = [f"--{name}={value}" for name, value in reading.items()]
    if way == "in context":
        (tmp_path / "talks").write_text("".join(f"{id} {r}\n" for id, r in recordings.items()))
        options.append("--recordings=talks")
    paths = paths[:1] if way == "one file" else paths
    assert pick(paths, "--to=jsonl", *options).stdout.count("\n") == 30 * len(paths)


def test_lists_without_ids_are_numbered_across_files(pick, files, write_lists):
    write_lists(files[2], 30, ids=False)
    assert "\n61 " in pick(files).stdout


@pytest.mark.parametrize("line", ["{", '{"id": "part0-3", "hypotheses": []}'])
def test_a_bad_line_gives_the_local_error(pick, files, line):
    files[2].write_text(files[2].read_text() + line)
    (error,) = pick(files, status=1).stderr.splitlines()
    assert error.startswith("rerank: error: part2.jsonl:31: ")


def test_an_error_on_a_worker_arrives_as_it_is(pick, files):
    assert "no scorer gives" in pick(files, "--weight", "absent=1", status=1).stderr


def test_training(cli, address, fixtures, tmp_path):
    text = tmp_path / "text"
    text.write_text((fixtures / "en.txt").read_text() * 15_000)  # More than one chunk.
    here = cli("lm", "train", text, "-o", "-")
    there = cli("lm", "train", text, "-o", "-", "--scheduler", address)
    assert (there.stdout, there.stderr) == (here.stdout, here.stderr)


def test_a_worker_that_is_killed_midway(address, english_arpa, write_lists, tmp_path):
    class Lengths:
        """Ends the first worker that gets the middle batch, with no clean-up."""

        def __call__(self, texts):
            if not (tmp_path / "killed").exists() and texts[0] == fatal:
                (tmp_path / "killed").touch()
                os._exit(9)
            return list(map(len, texts))

    lists = list(rerank.read(write_lists(tmp_path / "lists.jsonl", 200)))
    batches, fatal = [lists[at : at + 5] for at in range(0, 200, 5)], lists[100].hypotheses[0].text
    reranker = rerank.Reranker(english_arpa, scorers={"lengths": Lengths()})
    with connect(address) as executor:
        ranked = [r for batch in reranker.rank_batches(batches, executor=executor) for r in batch]
    assert (tmp_path / "killed").exists()
    assert list(map(repr, ranked)) == list(map(repr, reranker.rank_all(lists)))


def test_workers_that_lack_the_package(address, monkeypatch):
    def version(name):  # Only this process has it.
        return "0.1" if os.getpid() == here else importlib.metadata.version("absent")

    here = os.getpid()
    monkeypatch.setattr("rerank.running.cluster.version", version)
    with pytest.raises(arpa_io.InputError, match="not all of the cluster has"), connect(address):
        pass


def test_a_scheduler_that_goes_away():
    with (
        local_cluster(1) as cluster,
        dask.config.set({"distributed.comm.timeouts.connect": "2s"}),
        pytest.raises(arpa_io.InputError, match="was lost"),
        connect(cluster.scheduler_address) as executor,
    ):
        cluster.close()
        executor.submit(abs, 1).result()


def test_no_scheduler(cli, fixtures, tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*unanswered.getsockname())
        patience = os.environ | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "0.2s"}
        command = ["lm", "train", fixtures / "en.txt", "-o", tmp_path / "lm.arpa"]
        result = cli(*command, "--scheduler", address, status=1, env=patience)
    (error,) = result.stderr.splitlines()
    assert f"no Dask scheduler answers at '{address}'" in error


def test_no_dask(monkeypatch, address):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ImportError, match=r"pip install 'dask\[distributed\]'"), connect(address):
        pass
