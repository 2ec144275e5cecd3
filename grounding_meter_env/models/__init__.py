"""Who answers: an endpoint, or a model in this process."""

from grounding_meter_env.calls import CallCounter, Model
from grounding_meter_env.errors import InputError
from grounding_meter_env.settings import ModelSettings

LOCAL_PREFIX = "hf:"


def open_model(name: str, settings: ModelSettings, counter: CallCounter) -> Model:
    if not name.startswith(LOCAL_PREFIX):
        from grounding_meter_env.models.endpoint import open_endpoint

        return open_endpoint(name, settings, counter)
    try:
        from grounding_meter_env.models.local import open_local
    except ImportError as error:
        if (error.name or "").partition(".")[0] not in ("torch", "transformers"):
            raise
        raise InputError(
            f"{name} would run in this process, which needs the extra 'local': "
            "pip install 'grounding-meter[local]' (in a clone, '.[local]'). "
            "Or name an endpoint's model with -m and --base-url."
        ) from None
    return open_local(name.removeprefix(LOCAL_PREFIX), settings, counter)
