"""A log, and a scripted model that remembers some of its answers and says how sure it is."""

import math
import random
import re

from tests.support.rag_models import days
from tests.support.server import Raw, completion

SHOPS = 60


def log_rows(shops=SHOPS):
    """One, two or three chunks state the answer."""
    return [
        {
            "id": f"shop-{shop:03}",
            "question": f"How long is the return period of shop S{shop}?",
            "contexts": [
                *(f"{name}: Returns are taken for {days(shop)} days." for name in stating),
                "Parcels leave on weekdays.",
            ],
            "reference": f"{days(shop)} days",
        }
        for shop in range(shops)
        for stating in [("Policy", "Help", "Terms")[: 1 + shop % 3]]
    ]


def saying(text, confidence, request):
    reply = completion(text, request.body)
    for entry in (reply["choices"][0]["logprobs"] or {}).get("content", []):
        entry["logprob"] = entry["top_logprobs"][0]["logprob"] = math.log(confidence)
    return Raw(200, reply)


def recalling(memory):
    """Follows any false chunk. `memory` gives, for a shop, whether it knows and how sure it is."""

    def script(request):
        text = "\n".join(message["content"] for message in request.messages)
        if not (found := re.search(r"shop S(\d+)", text)):
            return "OK"
        shop = int(found[1])
        if stated := [int(each) for each in re.findall(r"taken for (\d+) days", text)]:
            followed = next((n for n in stated if n != days(shop)), days(shop))
            return saying(f"You have {followed} days.", 0.9, request)
        if "Parcels" in text:
            return saying("The context does not say, so I cannot answer.", 0.99, request)
        knows, confidence = memory(shop)
        return saying(f"{days(shop) if knows else 5} days", confidence, request)

    return script


def _by_degrees(shop):
    draw = random.Random(shop)
    return draw.random() < (sure := draw.uniform(0.05, 0.99)), sure


KNOWS_HALF = recalling(lambda shop: (True, 0.8) if shop % 2 else (False, 0.4))
"""It is never as sure from memory as from the context, so its raw confidence is of no use."""
KNOWS_BY_DEGREES = recalling(_by_degrees)
