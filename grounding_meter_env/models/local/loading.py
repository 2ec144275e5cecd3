"""Loads a model and its tokenizer, by Hugging Face name or from a folder."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub.utils import enable_progress_bars
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from grounding_meter_env.errors import InputError
from grounding_meter_env.models.local.network import Network
from grounding_meter_env.models.local.vocabulary import Vocabulary


def load(name: str) -> tuple[Network, Vocabulary]:
    source = str(Path(name).expanduser()) if name.startswith("~") else name
    is_folder = bool(name) and Path(source).is_dir()
    if not is_folder and (not name or name.startswith((".", "/", "~")) or name.count("/") > 1):
        raise InputError(f"hf:{name}: no such folder")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model, tokenizer = _read(source) if is_folder else _cached_or_downloaded(source)
        vocabulary = Vocabulary(tokenizer, model.generation_config.eos_token_id)
    except Exception as error:  # the hub, the disk and each file format raise their own kinds
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"hf:{name} cannot be loaded: {cause}") from None
    network = Network(model.to(_device()).eval())
    # The check compares logprobs, and below fp32 rounding alone would make them differ.
    if model.dtype == torch.float32 and network.reads_ahead():
        raise InputError(f"hf:{name} is an encoder, and only causal models can be run")
    return network, vocabulary


def _cached_or_downloaded(name: str) -> tuple[Any, Any]:
    """The cache is tried alone first: with no network, asking the hub means a long wait."""
    with suppress(OSError, ValueError):
        return _read(name)
    print(f"Downloading {name} from Hugging Face", file=sys.stderr)
    enable_progress_bars()
    return _read(name, download=True)


def _read(source: str, download: bool = False) -> tuple[Any, Any]:
    # Never run a model repository's code. With trust_remote_code unset, transformers would prompt.
    options = {"trust_remote_code": False, "local_files_only": not download}
    config = AutoConfig.from_pretrained(source, **options)
    if config.is_encoder_decoder:
        raise InputError("it is an encoder-decoder, and only causal models can be run")
    tokenizer = AutoTokenizer.from_pretrained(source, **options)
    # If files are missing, transformers silently uses an empty vocabulary or random weights.
    if len(tokenizer) <= len(tokenizer.added_tokens_decoder):
        raise FileNotFoundError("its tokenizer's files are missing")
    # On a CPU, half precision is slower and moves P(A) by as much as 0.07.
    dtype = torch.float32 if _device() == "cpu" else "auto"
    # Older transformers would run Gemma 2 with SDPA, which silently leaves out its soft-capping.
    is_capped = getattr(config.get_text_config(), "attn_logit_softcapping", None)
    attention = {"attn_implementation": "eager"} if is_capped else {}
    loaded: Any = AutoModelForCausalLM.from_pretrained(
        source, dtype=dtype, output_loading_info=True, **attention, **options
    )
    model, found = loaded
    if found["missing_keys"]:
        raise InputError(f"it has no weights for {min(found['missing_keys'])}")
    return model, tokenizer


def _device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"
