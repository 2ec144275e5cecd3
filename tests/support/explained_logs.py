"""A small log, and scripted models whose causes are known."""

import json
import math
import re

from tests.support.server import Raw, completion

QUESTION = "Where is the depot?"
TRUE, FALSE, NOISE = "The depot is in Halden.", "The depot moved to Moss.", "We ship on weekdays."


def row(id="q", contexts=(TRUE, FALSE, NOISE), response="In Moss.", **more):
    return {"id": id, "question": QUESTION, "contexts": contexts, "response": response, **more}


def log_of(folder, *rows):
    path = folder / "log.jsonl"
    path.write_text("".join(json.dumps(each) + "\n" for each in rows or [row()]), encoding="utf-8")
    return path


def gullible(request):
    """Follows the false chunk wherever it stands."""
    town = next((town for town in ("Moss", "Halden") if town in request.prompt), None)
    return f"It is in {town}." if town else "I do not know."


def like_vllm(probability, space=" "):
    """Gives prompt logprobs in vLLM's layout. `probability(prompt, token)` is for the tokens of a
    forced answer."""

    def script(request):
        if "prompt_logprobs" not in request.body:
            return gullible(request)
        assert request.body["continue_final_message"] and not request.body["add_generation_prompt"]
        answer = re.findall(r" ?\w+|\W", request.messages[-1]["content"])
        tokens = [(token, 0.01) for token in [*request.prompt.split(), "assistant", "\n"]]
        tokens += [(token, probability(request.prompt, token)) for token in answer]
        listed = [None, *(_position(token.replace(" ", space), p) for token, p in tokens)]
        return Raw(200, completion("", request.body) | {"prompt_logprobs": listed})

    return script


def _position(token, probability):
    """The prompt's own token and, where it is another, the likeliest."""
    likeliest = probability >= 0.5
    own = {"logprob": math.log(probability), "rank": 1 if likeliest else 2, "decoded_token": token}
    other = {"logprob": math.log(1 - probability or 1), "rank": 1, "decoded_token": "else"}
    return {"7": own} if likeliest else {"7": own, "8": other}
