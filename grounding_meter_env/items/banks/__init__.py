"""The bundled banks, each imported only when it is asked for."""

from grounding_meter_env.items.types import Problem, Question

BANKS: dict[str, type[Question] | type[Problem]] = {
    "core": Question,
    "full": Question,
    "problems": Problem,
}


def bank_items(name: str, seed: int) -> list[Question] | list[Problem]:
    if BANKS[name] is Problem:
        from grounding_meter_env.items.banks.problems import generate

        return generate(seed)
    from grounding_meter_env.items.banks.questions import load_bank

    return load_bank("core" if name == "core" else "full")
