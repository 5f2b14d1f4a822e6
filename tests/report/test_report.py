import base64
import io
import math
import re
import sys

import jiwer
import numpy as np
import pytest
import soundfile

import rerank
from arpa_io.errors import InputError, MissingPackage, Notice
from rerank.analysis.features import Features
from rerank.analysis.report.clips import encode_clips
from rerank.analysis.report.page import write_report
from rerank.analysis.report.tallies import by_recording, confusions
from rerank.analysis.report.wording import Wording
from rerank.analysis.tuning.seen import sample_of
from rerank.cli.report import command
from rerank.evaluation.alignment import align
from rerank.evaluation.metric import Metric


@pytest.fixture
def page(tmp_path):
    def write(reranker, lists, **options):
        write_report(reranker, lists, tmp_path / "report.html", **options)
        return (tmp_path / "report.html").read_text("utf-8")

    return write


def errors_with(reranker, its, **weights):
    rankings = reranker.replace(weights=reranker.weights | weights).rank_all(its.lists)
    counts = jiwer.process_words([*its.references.values()], [r.text for r in rankings])
    return counts.substitutions + counts.deletions + counts.insertions


def test_sweeps_and_contributions_agree_with_reranking_again(en):
    features = Features(en.reranker.rank_all(en.lists), [*en.references.values()], Metric())
    sweep = features.sweep(["lm"])
    for weight, errors in zip(sweep.lm_weights, sweep.curve, strict=True):
        assert errors == errors_with(rerank.Reranker(en.model, lm_weight=weight), en)
    heaviest = rerank.Reranker(en.model, lm_weight=sweep.lm_weights[-1])
    assert [*sweep.grid[:, -1]] == [errors_with(heaviest, en, words=b) for b in sweep.bonuses]
    now = errors_with(en.reranker, en)
    assert features.contributions()[0].name == "lm"
    for name, _, _, added in features.contributions():
        assert added == errors_with(en.reranker, en, **{name: 0.0}) - now


def test_confusions_and_recordings():
    said, recordings = ["a b c", "d e", "f"], ["x", "y", "y"]
    before = rerank.evaluate(["a x z", "d e", "f"], references=said, recordings=recordings)
    after = rerank.evaluate(["a b z", "d", "f"], references=said, recordings=recordings)
    assert confusions(before, after) == ({("b", "x"): 1}, {("e", ""): 1})
    assert by_recording(before, after) == [("x", 1, 2 / 3, 1 / 3), ("y", 2, 0, 1 / 3)]


def test_the_page_is_the_same_each_time_and_labels_the_tuning_set(page, en):
    html = page(en.reranker, en.lists, references=en.references)
    assert html == page(en.reranker, en.lists, references=en.references)
    assert re.findall(r"<b>([\d.]+)%</b>", html) == ["21.05", "5.26", "2.63"]
    assert "tuning set" not in html
    tuned = en.reranker.replace(tuned_on=sample_of(en.lists))
    html = page(tuned, en.lists, references=en.references)
    assert "These results are on the tuning set" in html
    assert "The tuning set is small" in html


@pytest.mark.parametrize(
    ("models", "options", "weights", "plots"),
    [
        (0, {}, None, 1),
        (1, {}, {"rank": -1.0}, 3),
        (1, {}, {"acoustic": 1.0, "lm": 0.5}, 3),
        (2, {"recombine": True, "mbr": True, "hot_words": ["sea"]}, None, 4),
    ],
)
def test_any_columns_and_odd_lists(page, en, models, options, weights, plots):
    reranker = rerank.Reranker([en.model] * models, **options)
    reranker = reranker.with_settings(weights=weights or reranker.weights)
    ruled_out = [rerank.Hypothesis("a", -math.inf), rerank.Hypothesis("", -math.inf)]
    lists = [*en.lists, rerank.NBest("empty", []), rerank.NBest("out", ruled_out)]
    references = en.references | {"empty": "a b", "out": "", "unanswered": "c"}
    with pytest.warns(Notice, match="unanswered"):
        html = page(reranker, lists, references=references)
        expected = rerank.evaluate(reranker.rank_all(lists), references=references)
    assert re.findall(r"<b>([\d.]+)%</b>", html)[1] == f"{100 * expected.error_rate:.2f}"
    assert html.count("<svg") == plots + 1  # The calibration plot is there with any columns.
    assert "1 reference had no list" in html


@pytest.mark.parametrize("nbest", [[], ["a"]])
def test_one_list_with_nothing_to_choose(page, en, nbest):
    assert "leaves the number of errors as it was" in page(en.reranker, [nbest], references=["a"])


def test_a_kenlm_model_gives_the_same_rates(page, en, kenlm):
    reranker = rerank.Reranker(kenlm.Model(str(en.path)), lm_weight=0.5)
    assert "Reranked WER<b>5.26%" in page(reranker, en.lists, references=en.references)


def test_no_lists_are_refused(page, en):
    with pytest.raises(InputError, match="nothing to report"):
        page(en.reranker, [])


def test_clips_are_cut_converted_and_kept_within_their_room(tmp_path):
    tone = np.sin(np.arange(3 * 44_100) / 20).repeat(2).reshape(-1, 2) / 2
    soundfile.write(tmp_path / "音.aiff", tone, 44_100)
    (tmp_path / "notes.wav").write_text("private")
    whole = rerank.NBest("a", [], audio="音.aiff")
    part = rerank.NBest("b", [], audio="音.aiff", extra={"start": 1, "end": 2.0})
    others = [rerank.NBest("c", [], audio=name) for name in ("notes.wav", "gone.wav", None)]
    with pytest.warns(Notice, match=r"'notes.wav', 'gone.wav'"):
        clips = encode_clips([whole, part, *others], folders=[tmp_path], megabytes=1)
    seconds = [soundfile.info(io.BytesIO(base64.b64decode(clip))).duration for clip in clips[:2]]
    assert seconds == pytest.approx([3, 1], abs=0.2)
    assert clips[2:] == [None] * 3
    clips = encode_clips([whole] * 3 + [part], folders=[tmp_path], megabytes=0.03)
    assert list(map(bool, clips)) == [True, False, False, True]
    assert sum(len(clip or "") for clip in clips) <= 30_000


def test_the_command(cli, zh, tmp_path):
    cli("report", *zh.arguments, "-o", tmp_path / "报告.html")
    html = (tmp_path / "报告.html").read_text("utf-8")
    assert "Reranked CER<b>0.00%" in html
    assert str(zh.path.parent) not in html
    assert "also an input" in cli("report", *zh.arguments, "-o", zh.path, status=1).stderr


@pytest.mark.parametrize("normalize", ["standard", "whisper", "none"])
@pytest.mark.parametrize("unit", ["word", "char", "mixed"])
def test_a_text_is_kept_whole_and_is_marked_only_if_it_has_errors(unit, normalize):
    words = "a The, well-known $25 twenty five dollars 1999 [loud noise] <unk> . 公司 個 二十五 I'm"
    random = np.random.default_rng(0)
    metric = Metric(unit, normalize)
    wording = Wording(metric, [])
    for _ in range(150):
        said, text = (" ".join(random.choice(words.split(), random.integers(4))) for _ in "ab")
        steps = align(text, reference=said, metric=metric)
        cells = wording.marked(text, steps)
        assert "".join(word for word, _ in cells) == text
        assert any(mark for _, mark in cells) == any(step.operation != "match" for step in steps)


def test_without_matplotlib_the_report_is_refused_before_anything_is_read(en, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(MissingPackage, match="pip install matplotlib"):
        write_report(en.reranker, rerank.read("missing.jsonl"), "report.html")
    with pytest.raises(MissingPackage, match="pip install matplotlib"):
        command.main(["missing.jsonl", "--lm", "missing.arpa", "-o", "x"], standalone_mode=False)
