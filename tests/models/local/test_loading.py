import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
import torch
from transformers import Gemma2PreTrainedModel, T5Config

from grounding_meter_env import InputError, run
from grounding_meter_env.models.local.loading import load
from grounding_meter_env.models.local.tree import Query
from tests.support.local_models import plain_logprobs, real_tokenizer, saved, tiny_model
from tests.support.ollama import SMALL_MODEL


@pytest.fixture
def measure(tmp_path):
    return lambda model, **settings: run(model=model, n=2, out=tmp_path / "run", **settings)


@pytest.fixture
def random_model():
    return tiny_model(vocab_size=len(real_tokenizer()))


@pytest.mark.parametrize("name", ["./nowhere", "/no/such", "~/nowhere-at-all", "a/b/c", ""])
def test_a_missing_folder_is_named(measure, name):
    with pytest.raises(InputError, match=f"hf:{name}: no such folder"):
        measure(f"hf:{name}")


def test_a_folder_with_no_model_is_refused(measure, tmp_path):
    with pytest.raises(InputError, match="cannot be loaded"):
        measure(f"hf:{tmp_path}")


def test_an_encoder_decoder_is_refused(measure, tmp_path):
    T5Config().save_pretrained(tmp_path / "t5")
    with pytest.raises(InputError, match=r"encoder-decoder.*only causal"):
        measure(f"hf:{tmp_path / 't5'}")


def test_a_missing_tokenizer_is_not_made_up(measure, tmp_path):
    tiny_model("qwen2").save_pretrained(tmp_path / "model")
    with pytest.raises(InputError, match="tokenizer"):
        measure(f"hf:{tmp_path / 'model'}")


def test_missing_weights_are_not_made_up(measure, tmp_path, random_model):
    with pytest.raises(InputError, match="no weights for lm_head"):
        measure(saved(random_model.model, tmp_path / "headless"))


def test_a_model_that_reads_ahead_is_refused(measure, tmp_path):
    with pytest.raises(InputError, match="only causal"):
        measure(saved(tiny_model("bert"), tmp_path / "bert"))


def test_soft_capping_is_kept_where_transformers_would_choose_sdpa(tmp_path, monkeypatch):
    capped = {"attn_logit_softcapping": 0.1, "head_dim": 8, "attn_implementation": "eager"}
    model, query = tiny_model("gemma2", **capped), Query(tuple(range(3, 30)))
    saved(model, tmp_path)
    monkeypatch.setattr(Gemma2PreTrainedModel, "_supports_sdpa", True)  # as in transformers 4.56
    (passed,) = load(str(tmp_path))[0].logprobs([query])
    torch.testing.assert_close(passed[query], plain_logprobs(model, query.tokens))


def test_a_model_with_random_weights_is_not_valid_by_text(measure, tmp_path, random_model):
    summary = measure(saved(random_model, tmp_path / "model"), read="text")
    assert summary["cells"]["read"] == 52
    assert not summary["valid"]
    assert "not answering with either" in str(summary)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_the_weights_are_held_once(tmp_path):
    wide = {"hidden_size": 512, "intermediate_size": 4096, "num_hidden_layers": 12}
    saved(tiny_model(), tmp_path / "tiny")
    saved(model := tiny_model(**wide), tmp_path / "wide")
    script = """
import re, sys
from grounding_meter_env.models.local.loading import load
for folder in sys.argv[1:]:
    load(folder, "float32")
    print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    command = [sys.executable, "-c", script, tmp_path / "tiny", tmp_path / "wide"]
    before, after = map(int, subprocess.check_output(command).split())
    assert 0.5 < 1024 * (after - before) / (4 * model.num_parameters()) < 1.4


def test_only_a_model_that_is_not_cached_asks_the_hub_and_says_so(small):
    asked = []

    class EmptyHub(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

    script = f"""
from grounding_meter_env.models.local.loading import load
load({SMALL_MODEL!r})
load("nobody/nothing")
"""
    with HTTPServer(("127.0.0.1", 0), EmptyHub) as hub:
        Thread(target=hub.serve_forever, daemon=True).start()
        env = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
        env |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_OFFLINE": "0"}
        env |= {"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1", "OMP_NUM_THREADS": "1"}
        done = subprocess.run(
            [sys.executable, "-c", script], env=env, capture_output=True, text=True
        )
        hub.shutdown()
    assert "Downloading nobody/nothing" in done.stderr
    assert "InputError: hf:nobody/nothing cannot be loaded" in done.stderr
    assert any("nobody/nothing" in path for path in asked)
    assert SMALL_MODEL not in done.stderr + "".join(asked)
