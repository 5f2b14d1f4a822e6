"""Vosk, cloud replies and data sets, as each is documented."""

import pytest

from arpa_io.errors import InputError
from rerank.lists.nbest import Hypothesis as H
from rerank.lists.nbest import NBest


def test_vosk_confidence_is_the_score_as_it_stands(replies):
    alternatives = [{"confidence": 209.75, "text": " cuts"}, {"confidence": 212.5, "text": "cats"}]
    assert replies({"partial": "c"}, {"alternatives": alternatives}, {"text": "yes"}) == [
        NBest("talk", [H("cuts", 209.75), H("cats", 212.5)], recording="talk"),
        NBest("talk-0002", [H("yes")], recording="talk"),
    ]


def test_google_gives_rank_and_no_score(replies):
    results = [
        {"alternatives": [{"transcript": "cats", "confidence": 0.9}, {"transcript": "cuts"}]},
        {"alternatives": [{"transcript": "ye"}], "stability": 0.1},
        {"alternatives": [{"transcript": " yes", "confidence": 0.5}], "channelTag": 2},
        {"alternatives": [{}], "channelTag": 1},
    ]
    expected = [
        NBest("talk", [H("cats"), H("cuts")], recording="talk"),
        NBest("talk-channel2", [H("yes", None, {"confidence": 0.5})], recording="talk-channel2"),
        NBest("talk-0002", [H("")], recording="talk"),
    ]
    assert replies({"results": results}) == expected
    assert replies({"done": True, "response": {"results": results}}) == expected
    batch = {"gs://b/talk.flac": {"inlineResult": {"transcript": {"results": results}}}}
    assert replies({"results": batch}) == expected
    assert replies({"totalBilledTime": "2s"}) == [NBest("talk", [], recording="talk")]
    with pytest.raises(InputError, match="failed"):
        replies({"error": {"code": 3}}, format="google")


def test_azure_keeps_its_order_though_confidence_rises(replies):
    best = [
        {"Confidence": 0.5, "Lexical": "two cats", "Display": "2 cats."},
        {"Confidence": 0.75, "Lexical": "to cats"},
    ]
    hypotheses = [
        H("two cats", None, {"confidence": 0.5}, {"display": "2 cats."}),
        H("to cats", None, {"confidence": 0.75}),
    ]
    found = replies(
        {"RecognitionStatus": "Success", "NBest": best}, {"RecognitionStatus": "NoMatch"}
    )
    assert found == [
        NBest("talk", hypotheses, recording="talk"),
        NBest("talk-0002", [], recording="talk"),
    ]
    with pytest.raises(InputError, match="format=detailed"):
        replies({"RecognitionStatus": "Success", "DisplayText": "2 cats."})


def test_aws_takes_the_segments_and_not_the_items(replies):
    results = {
        "transcripts": [],
        "items": [{"alternatives": [{"confidence": "1", "content": "x"}]}],
    }
    with pytest.raises(InputError, match="ShowAlternatives"):
        replies({"jobName": "j", "results": results})
    results["segments"] = [{"alternatives": [{"transcript": "Cats."}, {"transcript": "Cuts."}]}]
    assert replies({"jobName": "j", "results": results}) == [
        NBest("talk", [H("Cats."), H("Cuts.")], recording="talk")
    ]


def test_mlm_scoring_ranks_by_the_number_in_the_key(replies):
    fields = {
        "hyp_10": {"score": -1, "text": " b"},
        "ref": "a",
        "hyp_2": {"score": -2, "text": "a"},
    }
    assert replies({"u1": fields}) == [NBest("u1", [H("a", -2), H("b", -1)], "a")]


def test_hypr_keeps_the_total_and_its_parts(replies):
    record = {"utt_id": "u1", "ref": "a", "hyps": ["a", "b"], "score": [-2.5, -3]}
    record |= {"att_score": [-2, -1], "lm_score": [-4, -6]}
    hypotheses = [
        H("a", -2.5, {"attention": -2, "first_pass_lm": -4}),
        H("b", -3, {"attention": -1, "first_pass_lm": -6}),
    ]
    assert replies(record) == replies([record]) == [NBest("u1", hypotheses, "a")]
    with pytest.raises(InputError, match="differ in length"):
        replies(record | {"score": [-1]})


def test_hyporadise_may_have_neither_ids_nor_scores(replies):
    assert replies([{"input": ["a", "<UNK>"], "output": "a"}, {"input": ["b"], "output": ""}]) == [
        NBest("1", [H("a"), H("")], "a"),
        NBest("2", [H("b")], ""),
    ]


def test_unknown_json_lists_the_formats(replies):
    with pytest.raises(InputError, match=r"--format: jsonl, .*hyporadise"):
        replies({"something": "else"})


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ('"u1": {"hyp_1": {"text": "b"}}', "lists:2: the id 'u1' comes twice"),
        ('"u2": {"hyp_1": {"text": "b"}, "hyp_1": {"text": "c"}}', "2: 'u2' has 'hyp_1' twice"),
    ],
)
def test_mlm_scoring_loses_nothing_to_a_repeated_key(lists, second, cause):
    with pytest.raises(InputError, match=cause):
        lists(f'{{"u1": {{"hyp_1": {{"text": "a"}}}},\n{second}}}')
