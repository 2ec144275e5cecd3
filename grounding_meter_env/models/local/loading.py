"""From a name or a folder to a network and its tokenizer."""

from pathlib import Path

import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from grounding_meter_env.errors import InputError
from grounding_meter_env.models.local.network import Network
from grounding_meter_env.models.local.vocabulary import Vocabulary


def load(name: str) -> tuple[Network, Vocabulary]:
    source = str(Path(name).expanduser()) if name.startswith("~") else name
    if (not name or name.startswith((".", "/", "~")) or name.count("/") > 1) and not (
        name and Path(source).is_dir()
    ):
        raise InputError(f"hf:{name}: no such folder")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    device = _device()
    try:
        # Never True: that would run the repository's own code. Unset, it would stop to ask.
        config = AutoConfig.from_pretrained(source, trust_remote_code=False)
        if config.is_encoder_decoder:
            raise InputError(f"hf:{name} is an encoder-decoder; only causal models can be run")
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        # On a CPU, half precision is slower and moves P(A) by as much as 0.07.
        dtype = torch.float32 if device == "cpu" else "auto"
        model = AutoModelForCausalLM.from_pretrained(source, dtype=dtype, trust_remote_code=False)
    except InputError:
        raise
    except Exception as error:  # the hub, the disk and each file format raise their own kinds
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"hf:{name} cannot be loaded: {cause}") from None
    ends = model.generation_config.eos_token_id
    return Network(model.to(torch.device(device)).eval()), Vocabulary(tokenizer, ends)  # type: ignore[arg-type]


def _device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"
