"""Services' replies: their times, their other spellings, and those that hold no transcript."""

import pytest

from arpa_io.errors import InputError, Notice
from rerank.lists.nbest import Hypothesis as H
from rerank.lists.nbest import NBest, TimedWord

WORDS = [TimedWord("go", 0.0, 0.5), TimedWord("on", 0.5, 1.25)]


def said(text, **fields):
    return {"alternatives": [{"transcript": text}], **fields}


def google(*words):
    return {"results": [{"alternatives": [{"transcript": "go on", "words": words}]}]}


def aws_segment(start, end, *alternatives):
    """Each alternative is its text, and then its words, which start on the given seconds."""
    return {
        "start_time": str(start),
        "end_time": str(end),
        "alternatives": [
            {
                "transcript": text,
                "items": [
                    *(
                        {"content": word, "start_time": str(at), "end_time": str(at + 1)}
                        for word, at in words.items()
                    ),
                    {"content": ".", "type": "punctuation"},
                ],
            }
            for text, words in alternatives
        ],
    }


def texts(lists):
    return [[h.text for h in nbest.hypotheses] for nbest in lists]


VOSK_WORDS = [{"word": w.text, "start": w.start, "end": w.end} for w in WORDS]
AZURE_WORDS = [
    {"Word": "go", "Offset": 0, "Duration": 5_000_000},
    {"Word": "on", "Offset": "5000000", "Duration": 7_500_000},
]
AZURE_BATCH_WORDS = [
    {"word": "go", "offset": "PT0S", "duration": "PT0.5S"},
    {"word": "on", "offset": "PT0.5S", "duration": "PT0.75S"},
]
RIVA = google({"word": "go", "endTime": 500}, {"word": "on", "startTime": 500, "endTime": 1250})
RIVA["results"][0]["audioProcessed"] = 2


@pytest.mark.parametrize(
    "reply",
    [
        {"alternatives": [{"confidence": 9, "text": "go on", "result": VOSK_WORDS}]},
        google(
            {"word": "go", "startTime": "0s", "endTime": "0.500s"},
            {"word": "on", "startTime": "0.500s", "endTime": "1.250s"},
        ),
        google(
            {"word": "go", "end_offset": "0.5s"},
            {"word": "on", "start_offset": "0.5s", "end_offset": "1.25s"},
        ),
        google(
            {"word": "go", "startTime": {}, "endTime": {"seconds": "0", "nanos": 5e8}},
            {"word": "on", "startTime": {"nanos": 5e8}, "endTime": {"seconds": 1, "nanos": 25e7}},
        ),
        RIVA,
        {"RecognitionStatus": 0, "NBest": [{"Lexical": "go on", "Words": AZURE_WORDS}]},
        {"recognizedPhrases": [{"nBest": [{"lexical": "go on", "words": AZURE_BATCH_WORDS}]}]},
    ],
)
def test_words_keep_their_times(replies, reply):
    [nbest] = replies(reply)
    assert nbest.hypotheses[0].timed_words == WORDS
    assert nbest.extra == {"start": 0, "end": 1.25}


def test_azures_batch_file_has_a_recording_for_each_channel(replies):
    phrase = {"recognitionStatus": "Success", "offset": "PT1M2.5S", "duration": "PT2S"}
    phrases = [phrase | {"channel": c, "nBest": [{"lexical": "hi"}]} for c in (0, 1)]
    times = {"start": 62.5, "end": 64.5}
    assert replies({"recognizedPhrases": phrases}) == [
        NBest(name, [H("hi")], recording=name, extra=times) for name in ("talk", "talk-channel2")
    ]


def test_separate_requests_do_not_share_a_clock(replies):
    parts = [{"Offset": ticks, "NBest": [{"Lexical": "hi"}]} for ticks in (3e7, 1e7, 5e7)]
    with pytest.warns(Notice, match="time starts again"):
        assert [nbest.extra for nbest in replies(*parts)] == [{"start": 3}, None, None]


def test_aws_alternatives_end_where_the_next_segment_starts(replies):
    segments = [
        aws_segment(0, 1, ("No.", {"No": 0}), ("Now, sit down.", {"Now": 0, "sit": 2, "down": 3})),
        aws_segment(2, 4, ("Sit down.", {"Sit": 2, "down": 3}), ("No, sit.", {"No": 0, "sit": 2})),
    ]
    first, second = replies({"jobName": "j", "results": {"segments": segments}})
    assert texts([first, second]) == [["No.", "Now,"], ["Sit down.", "sit."]]
    assert first.hypotheses[1].timed_words == [TimedWord("Now", 0, 1)]
    assert second.extra == {"start": 2, "end": 4}


@pytest.mark.parametrize("interim", [{"is_final": False, "stability": 0.0}, {}])
def test_only_final_results_of_a_stream_count(replies, interim):
    stream = [said("g", **interim), said("go", isFinal=True, stability=0.9)]
    found = replies(*({"results": [result]} for result in stream), {"totalBilledTime": "1s"})
    assert texts(found) == [["go"]]


def test_batch_files_of_one_name_stay_apart(replies):
    file = {"inline_result": {"transcript": {"results": [said("hi")]}}, "uri": ""}
    found = replies(
        {"results": dict.fromkeys(["gs://a/x.wav", "gs://b/x.wav", "gs://y.wav"], file)}
    )
    assert [nbest.recording for nbest in found] == ["gs://a/x.wav", "gs://b/x.wav", "y"]


def test_rivas_confidences_are_scores_unless_they_are_probabilities(replies):
    def read(*confidences):
        alternatives = [{"transcript": "a", "confidence": c} for c in confidences]
        reply = {"results": [{"alternatives": alternatives, "audio_processed": 1}]}
        return replies(reply)[0].hypotheses

    assert read(0.5, -3) == [H("a", 0.5), H("a", -3)]
    assert read(0.5) == [H("a", None, {"confidence": 0.5})]
    assert read(-3, 0) == [H("a"), H("a")]


@pytest.mark.parametrize(
    ("format", "reply"),
    [
        ("google", {}),
        ("google", {"name": "7", "done": True, "response": {"totalBilledTime": "1s"}}),
        ("google", {"results": [{"languageCode": "en-us"}]}),
        ("azure", {"RecognitionStatus": 2}),
        ("azure", {"recognizedPhrases": []}),
        ("aws", {"results": {"transcripts": [{"transcript": ""}], "segments": []}}),
    ],
)
def test_silence_that_the_producer_reports(replies, format, reply):
    assert replies(reply, format=format) == [NBest("talk", [], recording="talk")]


@pytest.mark.parametrize(
    ("format", "reply", "message"),
    [
        ("google", {"name": "7", "metadata": {"progressPercent": 5}}, "not finished"),
        (None, {"results": {"gs://a": {"cloudStorageResult": {"uri": "gs://o"}}}}, "'gs://o'"),
        (None, {"results": {"gs://a": {"error": {"code": 5}}}}, "failed"),
        (None, {"results": [{"results": [said("hi")]}]}, "not a transcript"),
        (None, {"results": [said("hi", final=False)]}, "not a transcript"),
        (None, {"results": [{"alternatives": [{"content": "hi"}]}]}, "not a transcript"),
        ("google", {"text": "hi"}, "not a transcript"),
        (None, {"results": [said("h", isFinal=False)]}, "no final result"),
        (None, {"partial": "h"}, "no final result"),
        (None, {"RecognitionStatus": "Forbidden"}, "'Forbidden'"),
        (None, {"RecognitionStatus": 4}, "'Error'"),
        (None, {"RecognitionStatus": 0, "DisplayText": "Hi."}, "format=detailed"),
        (None, {"recognizedPhrases": [{"recognitionStatus": "Failure"}]}, "'Failure'"),
        (None, {"jobName": "j", "status": "FAILED"}, "'FAILED'"),
        ("aws", {"results": {"transcripts": [{"transcript": "Hi"}], "segments": []}}, "ShowAlt"),
    ],
)
def test_a_reply_with_no_transcript_is_not_silence(replies, format, reply, message):
    with pytest.raises(InputError, match=message):
        replies(reply, format=format)


@pytest.mark.parametrize("time", ["soon", "NaNs", "infs"])
def test_a_time_is_a_finite_number(replies, time):
    for reply in (
        google({"word": "go", "endTime": time}),
        {"results": [said("a", resultEndTime=time)]},
    ):
        with pytest.raises(InputError, match="is not a time"):
            replies(reply)


@pytest.mark.parametrize("keys", [("startTime", "endTime"), ("StartTime", "EndTime")])
def test_aws_keys_may_be_in_any_clients_spelling(replies, keys):
    times = dict(zip(keys, ["0.5", "1"], strict=True))
    alternative = {"Transcript": "No.", "Items": [{"Content": "No"} | times]}
    results = {"Segments": [{"Alternatives": [alternative]} | times]}
    [nbest] = replies({"jobName": "j", "Results": results})
    assert nbest.hypotheses[0].timed_words == [TimedWord("No", 0.5, 1)]
    assert nbest.extra == {"start": 0.5, "end": 1}


def test_vosks_keys_may_be_capitalised(replies):
    best = {"Text": "no", "Confidence": 9, "Result": [{"Word": "no", "Start": 0.5, "End": 1}]}
    [nbest] = replies({"Alternatives": [best]}, format="vosk")
    assert nbest.hypotheses[0].timed_words == [TimedWord("no", 0.5, 1)]
