import sys
from math import log
from types import SimpleNamespace

import numpy as np
import pytest

from arpa_io.errors import InputError
from rerank.decoders.speechbrain import from_speechbrain
from rerank.lists.nbest import Hypothesis

TOKENIZER = SimpleNamespace(decode_ids=lambda tokens: " ".join(map(str, tokens)))


@pytest.fixture(scope="module", autouse=True)
def forget_speechbrain():
    """Its lazy modules fail to import when Hypothesis, in a later test, looks at each one."""
    yield
    for name in [name for name in sys.modules if name.startswith("speechbrain")]:
        del sys.modules[name]


def test_the_ctc_searchers_lm_score_is_the_total():
    beams = [SimpleNamespace(text="go", score=-1.5, lm_score=-4.0)]
    expected = [Hypothesis("go", -4.0, {"first_pass_lm": -2.5})]
    assert from_speechbrain(beams).hypotheses == expected
    assert from_speechbrain([[], beams], item=1).hypotheses == expected
    with pytest.raises(InputError, match="item="):
        from_speechbrain([[], beams])


def test_the_attention_searchers_means_become_sums():
    tokens = np.array([[[5, 6, 7, 1], [5, 1, 0, 0], [1, 0, 0, 0]]])
    output = tokens, np.array([[0.75, 0.25, 0]]), np.array([[-0.5, -0.75, -1e20]]), None
    expected = [Hypothesis("5 6 7", -2.0), Hypothesis("5", -1.5)]
    assert from_speechbrain(output, TOKENIZER).hypotheses == expected
    with pytest.raises(InputError, match="return_topk"):
        from_speechbrain(([[5, 6, 7]], *output[1:]), TOKENIZER)


def test_real_ctc_searcher():
    searchers = pytest.importorskip("speechbrain.decoders.ctc")
    import torch

    frames = torch.tensor([[[0, 0, 1, 0, 0], [0, 0, 0, 0.6, 0.4]]]).clamp(1e-12).log()
    searcher = searchers.CTCBeamSearcher(
        blank_index=0, vocab_list=list("- noa"), topk=2, prune_history=False
    )
    found = [(h.text, h.score) for h in from_speechbrain(searcher(frames)).hypotheses]
    assert found == [("no", pytest.approx(log(0.6))), ("na", pytest.approx(log(0.4)))]


@pytest.mark.parametrize("means", [True, False])
def test_real_attention_searcher(means):
    searchers = pytest.importorskip("speechbrain.decoders.seq2seq")
    import torch

    # After any token comes the end, 1 or 2, always with these probabilities.
    steps = torch.tensor([0.3, 0.6, 0.1]).log()

    class Searcher(searchers.S2SBeamSearcher):
        def reset_mem(self, batch_size, device):
            return None

        def permute_mem(self, memory, index):
            return None

        def set_n_out(self):
            return 3

        def forward_step(self, tokens, *_):
            return steps.repeat(len(tokens), 1), None, None

    options = {"topk": 3, "return_topk": True, "using_eos_threshold": False}
    searcher = Searcher(0, 0, 0, 1, beam_size=3, length_normalization=means, **options)
    output = searcher(torch.zeros(1, 20, 1), torch.ones(1))
    hypotheses = from_speechbrain(output, TOKENIZER, length_normalization=means).hypotheses
    assert len({h.text for h in hypotheses}) == 3
    for h in hypotheses:
        assert h.score == pytest.approx(steps[[*map(int, h.text.split()), 0]].sum().item(), 1e-5)
