import json
import os
import subprocess
import sys

import pytest

import rerank

HYPOTHESES = [{"text": "we need flower", "score": -2}, {"text": "We need flour.", "score": -2.1}]
GOOD = json.dumps({"id": "%s", "hypotheses": HYPOTHESES}) + "\n"


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_fixtures_show_homophones_being_fixed(cli, fixtures, tmp_path, language):
    lists, references = fixtures / f"{language}.nbest.jsonl", fixtures / f"{language}.ref.txt"
    cli("lm", "train", fixtures / f"{language}.txt", "-o", tmp_path / "lm.arpa")
    for to in ("text", "trn", "jsonl"):
        cli("pick", lists, "--lm", tmp_path / "lm.arpa", "--to", to, "-o", tmp_path / "out")
        result = json.loads(cli("eval", tmp_path / "out", "--ref", references, "--json").stdout)
        assert result["errors"] == {"en": 1, "zh": 0}[language]  # No hypothesis of en-8 is right.


def test_json_lines_hold_the_whole_list_and_read_back(cli, english_arpa):
    line = GOOD.replace('"hyp', '"speaker": 7, "hyp') % "u"
    output = cli("pick", "-", "--lm", english_arpa, "--to", "jsonl", input=line).stdout
    record = json.loads(output)
    assert (record["text"], record["speaker"]) == ("We need flour.", 7)
    assert [entry["rank"] for entry in record["hypotheses"]] == [2, 1]
    assert sum(entry["posterior"] for entry in record["hypotheses"]) == pytest.approx(1)
    for entry in record["hypotheses"]:
        assert sum(entry["parts"].values()) == pytest.approx(entry["total"])
    assert cli("pick", "-", "--lm", english_arpa, input=output).stdout == "u We need flour.\n"


def test_empty_and_broken_texts_stay_on_their_line(cli, english_arpa):
    lines = '{"id": "a", "hypotheses": []}\n{"id": "b", "hypotheses": [{"text": " are\\nyou "}]}\n'
    assert cli("pick", "-", "--lm", english_arpa, input=lines).stdout == "a\nb are you\n"
    assert (
        cli("pick", "-", "--lm", english_arpa, "--to", "trn", input=lines).stdout
        == "(a)\nare you (b)\n"
    )


def test_segments_are_joined(cli, english_arpa):
    segments = [("a", "are you"), ("b", "你好。"), ("a", "ok"), ("b", "再见")]
    lines = "".join(
        json.dumps({"recording": name, "hypotheses": [text]}) + "\n" for name, text in segments
    )
    assert (
        cli("pick", "-", "--lm", english_arpa, "--join", input=lines).stdout
        == "a are you ok\nb 你好。再见\n"
    )


def start(*arguments):
    command = [sys.executable, "-m", "rerank", "pick", *map(str, arguments)]
    return subprocess.Popen(
        command, text=True, **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    )


@pytest.mark.parametrize("context", [[], ["--context", "live"]])
def test_a_stream_answers_each_line_at_once_and_survives_bad_ones(english_arpa, context):
    answers = []
    with start("-", "--lm", english_arpa, *context) as process:
        for line in [GOOD % "a", "{oops\n", GOOD % "with space", GOOD % "b"]:
            process.stdin.write(line)
            process.stdin.flush()
            answers.append(process.stdout.readline())
        process.communicate()
    assert answers[::3] == ["a We need flour.\n", "b We need flour.\n"]
    assert answers[1].startswith("# error: standard input:2: ")
    assert "'with space'" in answers[2]
    assert process.returncode == 1


def test_a_list_that_lacks_a_column_does_not_take_its_batch_along(cli, english_arpa):
    lines = GOOD % "a" + '{"id": "b", "hypotheses": [{"text": "x", "scores": {"old": 1}}]}\n'
    result = cli(
        "pick",
        "-",
        "--lm",
        english_arpa,
        "--weight",
        "decoder.old=1",
        "--to",
        "jsonl",
        input=lines,
        status=1,
    )
    first, second = map(json.loads, result.stdout.splitlines())
    assert ("'a' lacks" in first["error"], second["text"]) == (True, "x")


def test_a_closed_pipe_ends_it_quietly(english_arpa, tmp_path):
    (tmp_path / "many.jsonl").write_text("".join(GOOD % number for number in range(40_000)))
    with start(tmp_path / "many.jsonl", "--lm", english_arpa) as process:
        assert process.stdout.readline() == "0 We need flour.\n"
        process.stdout.close()
        assert process.stderr.read() == ""


def test_a_failure_leaves_the_old_output(cli, english_arpa, tmp_path):
    lists, output = tmp_path / "lists.jsonl", tmp_path / "out.txt"
    lists.write_text(GOOD % "a" + "{oops\n")
    output.write_text("old")
    assert (
        "lists.jsonl:2: " in cli("pick", lists, "--lm", english_arpa, "-o", output, status=1).stderr
    )
    for input in (lists, english_arpa):
        assert (
            "also an input"
            in cli("pick", lists, "--lm", english_arpa, "-o", input, status=1).stderr
        )
    assert (output.read_text(), sorted(tmp_path.iterdir())) == ("old", [lists, output])


def test_options_that_a_weights_file_decides_are_refused(cli, english_arpa, tmp_path):
    rerank.Reranker(english_arpa).save(tmp_path / "w.json")
    assert (
        cli("pick", "-", "--weights", tmp_path / "w.json", input=GOOD % "a").stdout
        == "a We need flour.\n"
    )
    assert (
        "--word-bonus"
        in cli("pick", "-", "--weights", tmp_path / "w.json", "--word-bonus", 0, status=2).stderr
    )


def test_a_plugin_adds_a_scorer(cli, tmp_path):
    (tmp_path / "dots.py").write_text(
        "def score(texts):\n    return [text.count('.') for text in texts]\n"
    )
    (info := tmp_path / "dots-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: dots\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[rerank.scorers]\ndots = dots:score\n")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    assert (
        cli("pick", "-", "--scorer", "dots", input=GOOD % "a", env=environment).stdout
        == "a We need flour.\n"
    )
    assert (
        "installed: dots"
        in cli("pick", "-", "--scorer", "dot", input="", env=environment, status=1).stderr
    )


def test_reranked_lists_read_back_as_the_decoder_gave_them(cli, fixtures, english_arpa, tmp_path):
    lists, output = fixtures / "en.nbest.jsonl", tmp_path / "out.jsonl"
    cli("pick", lists, "--lm", english_arpa, "--recombine", "--to", "jsonl", "-o", output)
    before, after = (
        [[h.text for h in n.hypotheses] for n in rerank.read(path)] for path in (lists, output)
    )
    result = json.loads(cli("eval", output, "--ref", fixtures / "en.ref.txt", "--json").stdout)
    assert after == before
    assert (result["errors"], result["first_pass"]["errors"]) == (1, 8)


def test_segments_are_joined_in_order_of_time(cli, english_arpa):
    lines = "".join(
        json.dumps({"recording": "a", "start": start, "hypotheses": [text]}) + "\n"
        for start, text in [(2.5, "ok"), (0, "are you")]
    )
    assert cli("pick", "-", "--lm", english_arpa, "--join", input=lines).stdout == "a are you ok\n"


def test_an_acoustic_score_beside_an_lm_score_is_not_silently_the_total(cli, english_arpa):
    table = "id,am_score,lm_score,text\nu,-10,-2,are you\nu,-8,-20,are ok\n"
    assert "decoder.first_pass_lm" in cli("pick", "-", "--lm", english_arpa, input=table).stderr


def test_ids_from_audio_files_of_one_name_do_not_depend_on_the_order(tmp_path):
    lines = [json.dumps({"audio_filepath": f"{folder}/u.wav", "text": folder}) for folder in "ab"]
    for order in (lines, lines[::-1]):
        (tmp_path / "manifest.json").write_text("\n".join(order))
        assert rerank.read_transcripts(tmp_path / "manifest.json") == {
            "a/u.wav": "a",
            "b/u.wav": "b",
        }


def test_an_output_whose_name_promises_another_layout_draws_a_notice(
    cli, fixtures, english_arpa, tmp_path
):
    arguments = fixtures / "en.nbest.jsonl", "--lm", english_arpa, "-o", tmp_path / "picks.trn"
    assert "add --to trn" in cli("pick", *arguments).stderr
    assert "add --to" not in cli("pick", *arguments, "--to", "trn").stderr
