"""Saved runs of the protocols that came after the first release: `python -m` this to add one.

A folder that is already there is never written again.
"""

from contextlib import chdir

from grounding_meter_env import run
from tests.released.pinning import HERE
from tests.support.rag_models import MODELS, log_rows, write_log
from tests.support.server import serve
from tests.weigh_evidence.shortcuts import Prompt, said_first

FOLDERS = HERE / "format-1"
RUNS = {
    "rag": {"items": "shops.jsonl", "conditions": ["alone"]},
    "attribution": {"items": "shops.jsonl"},
    "weigh-evidence": {"n": 10},
}


def scripted(request):
    if "\nA) " in request.prompt:
        return 0.3 + 0.4 * said_first(Prompt.of(request.prompt))
    return MODELS["majority"](request)


if __name__ == "__main__":
    with serve(scripted) as server, chdir(HERE / "inputs"):
        if not (log := HERE / "inputs/shops.jsonl").exists():
            write_log(log, [row | {"response": row["reference"]} for row in log_rows()[:3]])
        for protocol, settings in RUNS.items():
            if not (folder := FOLDERS / protocol).exists():
                run(protocol, model="scripted", base_url=server.url, out=folder, **settings)
                for file in (*folder.glob("*.html"), *folder.glob(".lock")):
                    file.unlink()
