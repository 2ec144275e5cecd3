"""The dtype follows the memory at hand, and then decides readings as any setting does."""

import json

import pytest
import torch

from grounding_meter_env import InputError, compare, run
from grounding_meter_env.models.local import loading, memory
from grounding_meter_env.models.local.linear import Float32Linear
from grounding_meter_env.models.local.memory import Memory, choose_dtype, memory_of
from tests.support.local_models import real_tokenizer, saved, tiny_model

GB = 1e9


@pytest.mark.parametrize(
    ("wanted", "billions", "total", "free", "chosen"),
    [
        ("auto", 0.36, 8, 4, "float32"),
        ("auto", 3.1, 64, 60, "float32"),
        ("auto", 3.1, 24, 23, "bfloat16"),
        ("auto", 3.1, 64, 10, "bfloat16"),
        ("float32", 3.1, 24, 23, "float32"),
        ("bfloat16", 0.36, 64, 60, "bfloat16"),
    ],
)
def test_auto_keeps_float32_where_it_fits_easily(wanted, billions, total, free, chosen):
    assert choose_dtype(wanted, billions * 1e9, Memory(total * GB, free * GB)) == chosen


def test_a_refusal_names_the_dtype_that_would_fit():
    with pytest.raises(InputError, match=r"14.6 GB .* 12.0 GB of 16.0 GB .* bfloat16, .* 7.8 GB"):
        choose_dtype("float32", 3.1e9, Memory(16 * GB, 12 * GB))


def test_a_model_that_cannot_fit_is_refused_by_its_config_alone(tmp_path):
    config = tiny_model().config
    config.intermediate_size = 10**11
    config.save_pretrained(tmp_path / "model")
    with pytest.raises(InputError, match=r"19200.0 billion .* in bfloat16.* a smaller model"):
        run(model=f"hf:{tmp_path / 'model'}", n=1, out=tmp_path / "run")


@pytest.mark.parametrize(
    ("own", "limits"),
    [
        ("0::/jobs/mine", {"jobs/memory.max": 1000, "jobs/mine/memory.max": "max"}),
        ("0::/", {"memory.max": 1000}),
        ("5:cpu:/\n4:memory:/docker/abc\n0::/", {"memory/memory.limit_in_bytes": 1000}),
    ],
)
def test_a_containers_limit_counts_and_not_the_machines(tmp_path, monkeypatch, own, limits):
    for name, text in (limits | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    assert memory_of("cpu").free < memory_of("cpu").total == 1000


def test_logits_are_not_rounded_to_half_precision():
    head = torch.nn.Linear(2, 1, bias=False, dtype=torch.bfloat16)
    torch.nn.init.ones_(head.weight)
    with torch.autocast("cpu"):
        assert Float32Linear(head)(torch.tensor([[20, 0.03]])).item() == pytest.approx(20.03)


def test_an_endpoint_takes_no_dtype():
    with pytest.raises(InputError, match="'dtype' is for hf: models"):
        run(model="m", base_url="http://127.0.0.1:9/v1", dtype="bfloat16")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return saved(tiny_model(vocab_size=len(real_tokenizer())), tmp_path_factory.mktemp("model"))


@pytest.fixture
def measure(model):
    return lambda **settings: run(model=model, **{"n": 1, "doses": 1, "read": "text"} | settings)


def dtype_of(folder):
    return json.loads((folder / "run.json").read_text())["setup"]["request"]["dtype"]


def test_auto_says_when_it_takes_bfloat16_and_a_resume_keeps_it(
    measure, tmp_path, monkeypatch, capsys
):
    with monkeypatch.context() as cramped:
        cramped.setattr(loading, "memory_of", lambda _: Memory(total=1e6, free=2 * GB))
        summary = measure(out=tmp_path)
    assert "Computed in bfloat16" in capsys.readouterr().err
    assert "Computed in bfloat16" in str(summary["warnings"])

    loaded, network = [], loading.Network
    monkeypatch.setattr(loading, "Network", lambda m: loaded.append(m.dtype) or network(m))
    assert measure(out=tmp_path, n=2)["cells"]["read"] == 12
    assert (loaded, dtype_of(tmp_path)) == ([torch.bfloat16], "bfloat16")
    with pytest.raises(InputError, match=r"another dtype \(bfloat16\)"):
        measure(out=tmp_path, n=2, dtype="float32")


def test_runs_in_two_dtypes_get_two_folders_and_compare_says_so(measure, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    measure()
    assert "Computed in" not in str(measure(dtype="bfloat16", n=2)["warnings"])
    measure(dtype="bfloat16")
    folders = sorted(tmp_path.glob("runs/*"), key=dtype_of)
    assert list(map(dtype_of, folders)) == ["bfloat16", "bfloat16", "float32"]
    assert "The runs differ in dtype" in str(compare(*folders[1:])["warnings"])
