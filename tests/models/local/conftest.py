import pytest
import torch
from transformers import AutoModelForCausalLM

from grounding_meter_env.models.local.loading import load
from grounding_meter_env.models.local.network import Network
from grounding_meter_env.models.local.vocabulary import Vocabulary
from tests.support.local_models import pretrained, real_tokenizer, tiny_model
from tests.support.ollama import SMALL_MODEL


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """More of them spin against each other when the machine is busy."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def vocabulary():
    return Vocabulary(real_tokenizer(), ends=None)


@pytest.fixture
def tiny(vocabulary):
    model = tiny_model(vocab_size=len(vocabulary.tokenizer), max_position_embeddings=256)
    return Network(model), vocabulary


@pytest.fixture(scope="module")
def small():
    return load(SMALL_MODEL)


@pytest.fixture(scope="module")
def stock():
    return pretrained(AutoModelForCausalLM, dtype=torch.float32)
