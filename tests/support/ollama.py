"""A real Ollama on a loopback port, serving a real small model."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_TEMPLATE = """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
_MODELFILE = '''FROM {folder}
TEMPLATE """{template}"""
PARAMETER stop <|im_end|>
PARAMETER num_thread {threads}
'''


@dataclass(frozen=True)
class Ollama:
    url: str
    model: str
    weights: Path
    """The model as Ollama converted it: a GGUF file in f16."""

    def with_window(self, tokens):
        """The name of a copy of the model whose context window is that small."""
        return self._copy(f"{self.model}-{tokens}", parameters={"num_ctx": tokens})

    def with_opening(self, text):
        """The name of a copy of the model that begins each reply so, and goes on greedily."""
        greedy = {"top_k": 1}
        return self._copy(f"{self.model}-opened", template=_TEMPLATE + text, parameters=greedy)

    def _copy(self, name, **changes):
        body = {"model": name, "from": self.model, **changes}
        url = self.url.replace("/v1", "/api/create")
        with build_opener(ProxyHandler({})).open(url, json.dumps(body).encode()) as progress:
            assert b"success" in progress.read()
        return name


@pytest.fixture(scope="session")
def ollama(tmp_path_factory):
    if not shutil.which("ollama"):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("ollama is not on PATH")
    # One thread: more of them spin against each other when the machine is busy.
    with serve_ollama(tmp_path_factory.mktemp("ollama"), threads=1) as served:
        yield served


@contextmanager
def serve_ollama(home, threads, model=SMALL_MODEL):
    port = free_port()
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_NO_CLOUD": "1",
    }
    source = _copy_of_model(model, home / "source")
    modelfile = _MODELFILE.format(folder=source, template=_TEMPLATE, threads=threads)
    (home / "Modelfile").write_text(modelfile, encoding="utf-8")
    with running(["ollama", "serve"], f"http://127.0.0.1:{port}/", home / "ollama.log", env):
        create = ["ollama", "create", "smollm2"]
        made = subprocess.run(create, cwd=home, env=env, capture_output=True, timeout=300)
        assert made.returncode == 0, made.stderr
        shutil.rmtree(source)
        weights = max((home / "models" / "blobs").iterdir(), key=lambda blob: blob.stat().st_size)
        yield Ollama(f"http://127.0.0.1:{port}/v1", "smollm2", weights)


@contextmanager
def running(command, health_url, log, env=None):
    """A server's process, from when it is ready."""
    with log.open("wb") as output:
        process = subprocess.Popen(command, env=env, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 60
        while not _is_ready(health_url):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start: {log.read_text(encoding='utf-8')}")
            time.sleep(0.1)
        yield
    finally:
        process.terminate()
        process.wait()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _is_ready(url):
    try:
        build_opener(ProxyHandler({})).open(url, timeout=10).close()
    except OSError:
        return False
    return True


def _copy_of_model(model, folder):
    """Ollama refuses the links that the Hugging Face cache is made of."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    folder.mkdir()
    for name in ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"):
        source = try_to_load_from_cache(model, name) or hf_hub_download(model, name)
        shutil.copyfile(source, folder / name)
    return folder
