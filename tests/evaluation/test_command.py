import json
import os
import random
import re
import shutil
import subprocess
import sys
import unicodedata

import pytest

LISTS = """\
{"id": "u1", "reference": "feed the cats", "hypotheses": [{"text": "feed cuts"}, {"text": "feed the cats"}]}
{"id": "u2", "reference": "", "hypotheses": [{"text": "uh"}, {"text": "oh"}]}
"""  # noqa: E501


@pytest.fixture
def run(cli, tmp_path):
    """Write some files, and run `rerank eval` beside them."""

    def run(arguments, files, **options):
        for name, text in files.items():
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return cli("eval", *arguments.split(), cwd=tmp_path, **options)

    return run


@pytest.mark.parametrize(
    ("splits", "unit", "length", "errors", "oracle"),
    [
        (["librispeech/dev_clean"], "word", 54_402, 3_329, 4.04),
        (["librispeech/dev_other"], "word", 50_948, 8_541, 13.02),
        (["librispeech/dev_clean", "librispeech/dev_other"], "word", 105_350, 11_870, 8.38),
        (["librispeech/test_clean"], "word", 52_576, 3_376, 4.17),
        (["aishell/tune"], "char", 52_360, 2_682, 2.62),
    ],
)
def test_known_figures_of_real_lists(cli, data, splits, unit, length, errors, oracle):
    files = [[data / f"{split}.nbest.tsv", "--ref", data / f"{split}.ref.txt"] for split in splits]
    result = json.loads(cli("eval", "--json", *(a for pair in files for a in pair)).stdout)
    assert (result["unit"], result["reference_length"], result["errors"]) == (unit, length, errors)
    assert round(100 * result["oracle"][-1]["error_rate"], 2) == oracle


def test_lists_and_picked_text_are_compared(run):
    files = {"lists.jsonl": LISTS, "picked.txt": "u2 oh\nu1 Feed the cats.\n"}
    output = run("lists.jsonl picked.txt --json --alignments", files).stdout
    lists, picked = json.loads(output)["systems"]
    assert (lists["errors"], lists["reference_length"], lists["error_rate"]) == (3, 3, 1)
    assert [depth["errors"] for depth in lists["oracle"]] == [3, 1]
    assert picked["comparison"]["difference"] == -2 / 3
    assert picked["utterances"][0]["alignment"] == [["insertion", "", "oh"]]


def test_lists_with_different_references_are_not_compared(run):
    files = {"a.jsonl": LISTS, "b.jsonl": LISTS.replace('"reference": ""', '"reference": "uh"')}
    assert "do not share the references of 'u2'" in run("a.jsonl b.jsonl", files, status=1).stderr


def test_recordings_are_resampled_whole(run):
    files = {"ref": "u1 a\nu2 a\nu3 a\n", "old": "u1 x\nu2 x\nu3 x\n", "map": "u1 r\nu2 r\nu3 s\n"}
    output = run("old ref --ref ref --recordings map --json", files).stdout
    comparison = json.loads(output)["systems"][1]["comparison"]
    assert [comparison[key] for key in ("resampled", "blocks", "p_value")] == ["recordings", 2, 0.5]


def test_standard_input_and_a_missing_hypothesis(run):
    result = run("- --ref ref --json", {"ref": "u1 a\nu2 b c\n"}, input="u1 a\n")
    assert json.loads(result.stdout)["deletions"] == 2
    assert "warning: no hypothesis for 'u2'" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("extra --ref ref", 1, "extra: no reference for 'u9'"),
        ("twice --ref ref", 1, "'u1'"),
        ("ref", 1, "--ref"),
        ("ref --ref gbk", 1, "--ref-encoding"),
        ("gbk --ref ref", 1, "--encoding"),
        ("ref --ref ref -o ref", 1, "also an input"),
        ("ref --ref ref --name a --name b", 2, "--name"),
    ],
)
def test_bad_input_is_named(run, arguments, status, message):
    files = {"ref": "u1 a\n", "extra": "u1 a\nu9 b\n", "twice": "u1 a\nu1 b\n"}
    files["gbk"] = "u1 你好\n".encode("gbk")
    assert message in run(arguments, files, status=status).stderr


def test_chinese_lines_up(run):
    files = {"ref": "u1 我用 iphone 打电话\nu2 好\n", "hyp": "u1 我佣爱打话\nu2 好\n"}
    output = run("hyp ref --ref ref --name 第一个系统 --name b --alignments", files).stdout
    assert output.splitlines()[:4] == [
        "u1 in 第一个系统",
        "REF: 我 用 iphone 打 电 话",
        "HYP: 我 佣 爱     打 ** 话",
        "        S  S         D",
    ]
    table = output.split("\n\n")[1].splitlines()
    assert len({sum(1 + (unicodedata.east_asian_width(c) == "W") for c in r) for r in table}) == 1


@pytest.mark.parametrize(
    ("layout", "escaped"),
    [
        ("markdown", r"| \[a\_b\]\|\<i\>\&5%\\x "),
        ("latex", r"{[}a\_b]\textbar{}\textless{}i\textgreater{}\&5\%\textbackslash{}x "),
    ],
)
def test_names_stay_text_in_a_paper(run, layout, escaped):
    output = run(rf"ref --ref ref --to {layout} --name [a_b]|<i>&5%\x", {"ref": "u1 a\n"}).stdout
    assert escaped in output
    assert "unit: word, normalisation: standard" in output


def test_a_chinese_file_name_in_a_c_locale(run):
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "\n系统 " in run("系统 --ref 系统", {"系统": "u1 a\n"}, env=env).stdout


def test_no_compiler_is_started(tmp_path):
    (tmp_path / "lists").write_text(LISTS)
    command = [sys.executable, "-X", "importtime", "-m", "rerank", "eval", tmp_path / "lists"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "rapidfuzz" in imports
    assert not re.search("numba|scipy", imports)


def test_sclite_agrees_on_trn_files(run, tmp_path):
    if not shutil.which("sctk"):
        pytest.skip("sclite is not installed")
    rng = random.Random(0)
    files = {"ref.trn": "", "hyp.trn": ""}
    for number in range(100):
        # No word comes twice and edits are apart, so sclite's unequal costs align as ours do.
        said = [f"{a}{b}" for a in "abc" for b in "defg"][: rng.randint(0, 12)]
        edits = [
            rng.choice(["x", "", f"{w} y", w]) if i % 3 == 0 else w for i, w in enumerate(said)
        ]
        files["ref.trn"] += f"{' '.join(said).upper()} (spk-{number})\n"
        files["hyp.trn"] += f"{' '.join(edits)} (spk-{number})\n"
    ours = json.loads(run("hyp.trn --ref ref.trn --json", files).stdout)
    command = "sctk sclite -r ref.trn trn -h hyp.trn trn -i rm -o rsum stdout"
    report = subprocess.check_output(command.split(), cwd=tmp_path, text=True)
    totals = re.findall(r"\d+", re.search(r"\| Sum .*", report)[0])
    del totals[2]  # The correct words.
    names = "sentences reference_length substitutions deletions insertions errors sentence_errors"
    assert [ours[name] for name in names.split()] == list(map(int, totals))


@pytest.mark.parametrize(
    ("lists", "options"),
    [
        ("u-1 2\nu-2 1\n", ["--symbols", "words.txt"]),
        ("u \n0 1 2 1,1,1\n1 0,0,\n\n", ["--symbols", "words.txt"]),
        ("u-1 cut\nu-2 cat\n", ["--format", "kaldi"]),
        ("cut\t-1\ncat\t-2\n", ["--manifest", "manifest.json"]),
    ],
)
def test_a_toolkits_options_leave_picked_text_alone(cli, tmp_path, lists, options):
    files = {"lists": lists, "picked": "u cat\n", "words.txt": "<eps> 0\ncat 1\ncut 2\n"}
    files["manifest.json"] = '{"audio_filepath": "u.wav"}\n'
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    arguments = "lists", "picked", "--ref", "picked", *options
    rows = cli("eval", *arguments, cwd=tmp_path).stdout.splitlines()[1:3]
    assert [row.split()[:2] for row in rows] == [["lists", "100.00"], ["picked", "0.00"]]
