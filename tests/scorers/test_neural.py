import json
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rerank
from arpa_io.errors import InputError, Notice
from rerank.lists.batch import Batch
from rerank.lists.nbest import Hypothesis, NBest
from rerank.scorers.neural import NeuralScorer
from rerank.scorers.neural.scorer import MEASURED
from rerank.scorers.neural.sentences import CONTEXT_WORDS, Sentence, natural_texts, sentences
from rerank.scorers.neural.trees import TREE_ARCHITECTURES, Passage, passages, trees

TEXTS = ["THE CAT SAT ON THE MAT", "THE CAT SAT ON A MAT", "THE CAT SAT", "A CAT SAT ON THE MAT"]
WINDOW = 16


def nbest(*texts, recording=None):
    return NBest("", [Hypothesis(text) for text in texts], "NEVER READ", recording)


def contexts(*lists, history=None):
    return [listed[0].context for listed in sentences(Batch(lists, history)) if listed]


def matrix(scorer, *lists):
    return np.column_stack([*map(scorer(Batch(lists)).get, MEASURED)])


@pytest.fixture(scope="module")
def transformers():
    pytest.importorskip("torch")
    return pytest.importorskip("transformers")


@pytest.fixture(scope="module")
def distilgpt2(transformers):
    from huggingface_hub import snapshot_download

    try:
        files = ["*.json", "*.txt", "*.safetensors"]
        return snapshot_download("distilbert/distilgpt2", allow_patterns=files)
    except OSError:
        pytest.skip("distilbert/distilgpt2 cannot be downloaded")


@pytest.fixture(scope="module")
def tiny(transformers, tmp_path_factory):
    """Save a model with random weights and a token for each byte, and return its folder."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    pieces = ["<end>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    by_byte = Tokenizer(models.BPE({piece: i for i, piece in enumerate(pieces)}, []))
    by_byte.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    by_byte.decoder = decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=by_byte, eos_token="<end>")

    def save(architecture="gpt2", *, kind=transformers.AutoModelForCausalLM, **changes):
        config = transformers.AutoConfig.for_model(architecture)
        small = {
            "vocab_size": len(pieces), "hidden_size": 32, "word_embed_proj_dim": 32,
            "intermediate_size": 32, "ffn_dim": 32, "num_hidden_layers": 2, "head_dim": 16,
            "num_attention_heads": 2, "num_key_value_heads": 2, "initializer_range": 0.3,
            "init_std": 0.3, "pad_token_id": 0, "bos_token_id": 0, "eos_token_id": 0,
        }  # fmt: skip
        known = {name: value for name, value in small.items() if hasattr(config, name)}
        transformers.set_seed(0)
        folder = tmp_path_factory.mktemp("模型")
        config = transformers.AutoConfig.for_model(architecture, **known | changes)
        kind.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    return save


@pytest.fixture(scope="module")
def folder(tiny):
    return tiny()


@pytest.fixture(scope="module")
def scorer(folder):
    return NeuralScorer(folder, dtype="float32")


@pytest.fixture(scope="module")
def judge(transformers):
    """Give a function that works out one sentence's columns in the plain way."""
    import torch

    def for_model(folder):
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        model = transformers.AutoModelForCausalLM.from_pretrained(
            folder, dtype="float32", attn_implementation="eager"
        )
        pieces = tokenizer.batch_decode([[i] for i in range(model.config.vocab_size)])
        ends = [p[:1] in set(".?!。？！") or p == tokenizer.eos_token for p in pieces]
        pauses = [
            p.removeprefix(" ")[:1] not in ("", " ", "'")
            and not any(c.isalnum() or c in "_\ufffd" for c in p)
            for p in pieces
        ]

        @torch.inference_mode()
        def after(tokens):
            return model(torch.tensor([tokens])).logits[0].double().softmax(-1).numpy()

        def columns(context, text, seen=None):
            """`seen(i)` is the first token that is visible in predicting token `i`."""
            own = tokenizer.encode(text, split_special_tokens=True)
            tokens = [tokenizer.eos_token_id, *tokenizer.encode(context), *own]
            places = range(len(tokens) - len(own), len(tokens) + 1)
            if seen:
                p = np.array([after(tokens[seen(i) : i])[-1] for i in places])
            else:
                p = after(tokens)[places[0] - 1 :]
            end = np.log(p[-1, ends].sum())
            pause = -np.log(1 - p[:-1, pauses].sum(1)).sum()
            return [np.log(p[range(len(own)), own]).sum() + end, end, pause, len(own)]

        return columns

    return for_model


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["SO  I'M TOLD", "I SAID I"], ["So I'm told", "I said I"]),
        (["so i'm told", " it is "], ["So I'm told", "It is"]),
        (["[noise] HELLO <unk> THERE"], ["Hello <unk> there"]),
        (["ÉTÉ À PARIS"], ["Été à paris"]),
        (["Ask NASA, Jo.", "ASK NASA", "ask nasa"], ["Ask NASA, Jo.", "ASK NASA", "ask nasa"]),
        (["今天 天气 很 好", "今 天"], ["今天天气很好", "今天"]),
        (["我 用 iPhone 打 电话 ， 好"], ["我用 iPhone 打电话，好"]),
        (["", " ", "A\nB"], ["", "", "A b"]),
    ],
)
def test_text_is_made_natural(given, expected):
    assert natural_texts(nbest(*given)) == expected


def test_a_final_mark_does_not_count():
    [listed] = sentences(Batch([nbest("Is it so?", "Is it so.", "Is it so,", "Is it so")]))
    assert set(listed) == {Sentence("", "Is it so")}


def test_context_is_the_earlier_first_hypotheses_of_the_same_recording():
    spoken = [("A", "r"), ("B", "s"), ("C", None), ("D", None), *((t, "r") for t in "EFGH")]
    found = contexts(*(nbest(text, "OTHER", recording=name) for text, name in spoken))
    assert found == ["", "", "", "", "A.", "A. E.", "A. E. F.", "E. F. G."]


def test_context_keeps_its_marks_and_chinese_gets_its_own():
    assert contexts(nbest("Is it?", recording="r"), nbest("No", recording="r"))[1] == "Is it?"
    *_, [last] = sentences(Batch([nbest(t, recording="r") for t in ["你 好", "再见", "好 的"]]))
    assert last.whole() == "你好。再见。好的"


def test_context_is_bounded():
    english, chinese = (
        contexts(nbest(text * 500, recording="r"), nbest("X", recording="r"))[1]
        for text in ("LA ", "啦")
    )
    assert len(english.split()) == len(chinese) == CONTEXT_WORDS


@given(st.lists(st.lists(st.sampled_from(["A", "B C", "", "好"]), max_size=2), max_size=8))
def test_a_live_stream_has_the_context_of_the_whole_recording(texts):
    lists = [nbest(*listed, recording="r") for listed in texts]
    live = [contexts(one, history={"r": lists[:i]}) for i, one in enumerate(lists)]
    assert [context for found in live for context in found] == contexts(*lists)


@given(st.integers(1, 30), st.integers(0, 40), st.integers(2, 12))
def test_passages_score_each_token_once_and_fit_the_window(first, length, window):
    tokens = list(range(first + length))
    parts = list(passages(tokens, first, 0, window))
    assert [token for p in parts for token in p.tokens[p.first :]] == tokens[first:]
    assert [p.is_last for p in parts] == [False] * (len(parts) - 1) + [True]
    for part in parts:
        assert len(part.tokens) <= window
        assert part.first >= min(first, window // 2)


@given(st.lists(st.lists(st.integers(0, 1), min_size=1, max_size=6), min_size=1, max_size=12))
def test_a_tree_holds_each_prefix_once_and_a_node_sees_just_its_prefix(sequences):
    [tree] = trees([Passage(tokens, 1, 0, True) for tokens in sequences], branch=True)
    seen = [tuple(np.array(tree.tokens)[row]) for row in tree.visible()]
    assert sorted(seen) == sorted({tuple(s[: i + 1]) for s in sequences for i in range(len(s))})


def test_a_real_model_gives_the_plain_scores_and_prefers_sense(distilgpt2, judge):
    first, second = ["I WANT TO GO HOME", "I WANT TWO GO HOME", ""], ["IT IS LATE", "IT IS"]
    lists = [nbest(*first, recording="r"), nbest(), nbest(*second, recording="r")]
    found = matrix(NeuralScorer(distilgpt2, dtype="float32"), *lists)
    columns = judge(distilgpt2)
    expected = [columns("", text) for text in ("I want to go home", "I want two go home", "")]
    expected += [columns("I want to go home.", text) for text in (" It is late", " It is")]
    np.testing.assert_allclose(found, expected, atol=1e-3)
    assert found[0, 0] > found[1, 0] + 5
    assert found[3, 1] > found[4, 1]
    np.testing.assert_allclose(matrix(NeuralScorer(distilgpt2), *lists), expected, atol=1)


@pytest.mark.parametrize(
    ("architecture", "changes"),
    [
        *((architecture, {}) for architecture in sorted(TREE_ARCHITECTURES)),
        ("mistral", {"sliding_window": 24}),  # Longer than any text, but not than the tree.
        ("bloom", {}),
        ("gpt_neo", {"attention_types": [[["global", "local"], 1]], "window_size": 4}),
        ("mamba", {}),
    ],
)
def test_each_architecture_gives_the_plain_scores(tiny, judge, architecture, changes):
    folder = tiny(architecture, **changes)
    columns = judge(folder)
    found = matrix(NeuralScorer(folder, dtype="float32"), nbest(*TEXTS))
    np.testing.assert_allclose(found, [columns("", t.capitalize()) for t in TEXTS], atol=1e-3)


@pytest.fixture(scope="module")
def int8(transformers):
    import torch

    from rerank.scorers.neural import int8

    if not int8.is_available(torch.device("cpu")):
        pytest.skip("this processor has no AVX2")
    return int8


@pytest.mark.parametrize("architecture", sorted(TREE_ARCHITECTURES))
def test_each_architecture_gives_nearly_the_same_scores_in_int8(tiny, int8, architecture):
    folder, lists = tiny(architecture), nbest(*TEXTS)
    exact, rounded = (
        matrix(NeuralScorer(folder, device="cpu", dtype=t), lists) for t in ("float32", "int8")
    )
    # Large random weights in so few channels magnify rounding, far more than a trained model's.
    np.testing.assert_allclose(rounded[:, 0], exact[:, 0], rtol=0.05)
    assert not np.array_equal(rounded, exact)


def test_a_real_model_keeps_its_preferences_in_int8(distilgpt2, int8):
    texts = ["I WANT TO GO HOME", "I WANT TWO GO HOME", "EYE WANT TO GO HOME", "I WENT TO GO HOME"]
    exact, rounded = (
        matrix(NeuralScorer(distilgpt2, device="cpu", dtype=t), nbest(*texts))[:, 0]
        for t in ("float32", "int8")
    )
    np.testing.assert_allclose(rounded - rounded[0], exact - exact[0], atol=0.7)


def test_int8_sums_do_not_overflow_on_a_processor_without_vnni(int8):
    # Rotated, a row with one channel set has the largest value in every channel.
    code = """if True:
        import torch
        from rerank.scorers.neural.int8 import Int8Linear
        rows = torch.eye(32)
        assert torch.allclose(Int8Linear(rows, None, torch.zeros(32))(rows), rows, atol=1e-4)
    """
    limited = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert subprocess.run([sys.executable, "-c", code], env=limited).returncode == 0


def test_other_architectures_are_not_run_in_int8(tiny, monkeypatch):
    import torch

    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    folder = tiny("mamba")
    usual, exact = (NeuralScorer(folder, device="cpu", dtype=t) for t in (None, "float32"))
    np.testing.assert_array_equal(matrix(usual, nbest("A")), matrix(exact, nbest("A")))
    with pytest.raises(InputError, match="cannot run in int8"):
        matrix(NeuralScorer(folder, dtype="int8"), nbest("A"))


def test_the_command_takes_a_margin_and_a_precision(cli, folder, fixtures):
    lists = fixtures / "en.nbest.jsonl"
    options = "--neural-lm", folder, "--neural-dtype", "float32", "--neural-margin", "inf"
    printed = cli("pick", lists, *options, "--to", "jsonl").stdout.splitlines()
    reranker = rerank.Reranker(neural_lm=folder, neural_dtype="float32", neural_margin=np.inf)
    assert [json.loads(line)["hypotheses"][0]["total"] for line in printed] == [
        pytest.approx(ranking.best.total, abs=1e-3)
        for ranking in reranker.rank_all(rerank.read(lists))
    ]


def test_a_text_longer_than_the_window_is_scored_to_its_end(tiny, judge):
    folder, text, half = tiny(n_positions=WINDOW), "The cat sat on the mat, " * 2 + "alas", 8

    def seen(place):
        return max(min(place, len(text)) // half - 1, 0) * half

    found = matrix(NeuralScorer(folder, dtype="float32"), nbest(text))
    np.testing.assert_allclose(found, [judge(folder)("", text, seen)], atol=1e-3)


def test_a_list_of_many_trees_scores_as_its_texts_do_alone(scorer):
    texts = [f"{i % 7} OF {i * i} CATS" for i in range(60)] * 2
    alone = [matrix(scorer, nbest(text))[0] for text in texts[:60]] * 2
    np.testing.assert_allclose(matrix(scorer, nbest(*texts)), alone, atol=1e-3)


def test_text_that_spells_a_special_token_stays_text(scorer):
    assert scorer(Batch([nbest("An <end> here")]))["neural.tokens"] == len("An <end> here")


def test_nothing_to_score_needs_no_model():
    columns = NeuralScorer("absent")(Batch([nbest(), nbest()]))
    assert {name: values.shape for name, values in columns.items()} == {
        column.name: (0,) for column in NeuralScorer.columns
    }


def test_loading_prints_nothing(folder, capfd):
    matrix(NeuralScorer(folder), nbest("A"))
    assert capfd.readouterr() == ("", "")


def test_importing_the_scorer_does_not_import_torch():
    code = "import sys, rerank.scorers.neural; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_scorer_pickles_without_its_model_and_serves_threads(scorer):
    expected = matrix(scorer, nbest(*TEXTS))
    pickled = pickle.dumps(scorer)
    assert len(pickled) < 1000
    copy = pickle.loads(pickled)
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda _: matrix(copy, nbest(*TEXTS)), range(8)):
            np.testing.assert_array_equal(found, expected)


def test_kept_scores_are_reused_for_the_same_model_context_and_text(tiny, tmp_path, monkeypatch):
    from rerank.scorers.neural.model import CausalModel

    folder, scored, score = tiny(), [], CausalModel.score
    monkeypatch.setattr(CausalModel, "score", lambda m, s: scored.extend(s) or score(m, s))

    def run(*lists, dtype="float32"):
        scored.clear()
        return matrix(NeuralScorer(folder, cache=tmp_path / "new", dtype=dtype), *lists)

    expected = run(nbest(*TEXTS))
    np.testing.assert_array_equal(run(nbest(*TEXTS)), expected)
    assert scored == []
    run(nbest(TEXTS[2], "NEW", recording="r"), nbest(TEXTS[2], recording="r"))
    assert scored == [("", "New"), ("The cat sat.", "The cat sat")]
    run(nbest(*TEXTS), dtype="bfloat16")
    assert len(scored) == len(TEXTS)
    shutil.copy(tiny(initializer_range=0.1) / "model.safetensors", folder)
    assert not np.allclose(run(nbest(*TEXTS)), expected)
    [file] = (tmp_path / "new").iterdir()
    assert b"cat sat" not in file.read_bytes()


def test_a_damaged_cache_is_reported_and_changes_no_score(folder, scorer, tmp_path):
    matrix(NeuralScorer(folder, cache=tmp_path), nbest("A"))
    [file] = tmp_path.iterdir()
    file.write_text("not a database" * 100)
    for cache in (tmp_path, file):
        with pytest.warns(Notice, match="cannot be kept"):
            found = matrix(NeuralScorer(folder, cache=cache, dtype="float32"), nbest(*TEXTS))
        np.testing.assert_array_equal(found, matrix(scorer, nbest(*TEXTS)))


def refused(folder, reason):
    with pytest.raises(InputError, match=f"cannot load the neural model.*{reason}"):
        NeuralScorer(folder)(Batch([nbest("A")]))


@pytest.mark.parametrize("named_by", [None, "config", "index"])
def test_pickled_weights_are_refused(transformers, tiny, named_by):
    import torch

    folder = tiny()
    weights = transformers.AutoModelForCausalLM.from_pretrained(folder).state_dict()
    name = "adapter_model.bin" if named_by == "config" else "pytorch_model.bin"
    torch.save(weights, folder / name)
    (folder / "model.safetensors").unlink()
    if named_by == "config":
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | {"transformers_weights": name}))
    elif named_by == "index":
        index = {"metadata": {}, "weight_map": dict.fromkeys(weights, name)}
        (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    refused(folder, "safetensors[ )]")


def test_a_models_own_code_is_not_run(tmp_path, transformers):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = '{"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}'
    (tmp_path / "config.json").write_text(config)
    refused(tmp_path, "custom code")
    assert not (tmp_path / "ran").exists()


def test_other_kinds_of_model_are_refused(transformers, tiny):
    refused(tiny("bert"), "reads ahead")
    refused(tiny("t5", kind=transformers.AutoModelForSeq2SeqLM), "encoder-decoder")
    refused(tiny("llama", kind=transformers.AutoModel), "no weights for lm_head")


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
@pytest.mark.parametrize("content", [None, b"", b"{}"])
def test_a_missing_or_damaged_file_is_reported(folder, tmp_path, name, content):
    file = shutil.copytree(folder, tmp_path / "copy") / name
    file.unlink()
    if content is not None:
        file.write_bytes(content)
    refused(file.parent, "")


def test_a_mistyped_folder_or_device_is_reported(folder, tmp_path):
    refused(tmp_path / "absent", "no such folder")
    with pytest.raises(InputError, match="device"):
        NeuralScorer(folder, device="abacus")(Batch([nbest("A")]))
