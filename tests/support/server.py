"""A scripted OpenAI-compatible server on the loopback interface.

    with serve(known_model) as server:
        run(model="scripted", base_url=server.url)

A script is a function from a `Request` to one of:

    0.8, (0.1, 0.7, 0.2)    P(A), or each letter's probability: drawn from, and shown as logprobs
    "any text"              the reply, word for word
    ["It is ", 0.8, "."]    those in turn
    Raw(429, {...}), DROP, STALL    a response as it stands, a dropped connection, or silence
"""

import asyncio
import json
import math
import random
import re
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from string import ascii_uppercase

from aiohttp import web

DROP = object()
STALL = object()
THINKING_TOKENS = 200


@dataclass(frozen=True)
class Request:
    body: dict
    headers: dict
    """With names in lower case."""
    query: str = ""

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def prompt(self):
        """The last user message."""
        content = [m["content"] for m in self.messages if m["role"] == "user"][-1]
        return content if isinstance(content, str) else "".join(p["text"] for p in content)

    @property
    def limit(self):
        return self.body.get("max_completion_tokens") or self.body.get("max_tokens")


@dataclass(frozen=True)
class Raw:
    status: int
    body: object
    """JSON data, or bytes."""
    headers: dict = field(default_factory=dict)


def error(status, message, headers=None, **fields):
    return Raw(status, {"error": {"message": message, **fields}}, headers or {})


@dataclass(frozen=True)
class Personality:
    """How a provider departs from a server that does all it is asked."""

    refuse: Callable[[dict], Raw | None] = lambda body: None
    ignores: tuple[str, ...] = ()
    """Fields that are accepted and have no effect."""
    listed: int = 20
    """The most candidates that it lists, however many were asked for."""
    collapsed: bool = False
    """It reports values after sampling: one 0 and sentinels."""
    integer_logprobs: bool = False
    """`logprobs` is the number of candidates, and the reply has parallel arrays."""
    caches: bool = False
    """Equal bodies get equal replies."""
    default_seed: int | None = None
    thinks: Callable[[dict], bool] = lambda body: False
    hides_thinking: bool = False


class Server:
    def __init__(self, script, acts_as, key, latency):
        self.script, self.acts_as, self.key, self.latency = script, acts_as, key, latency
        self.url = ""
        self.requests: list[Request] = []
        """Every chat request that arrived, refused ones included."""
        self.engine = None
        """For a trainer's requests: from a prompt's token ids to the reply's."""
        self.generated: list[dict] = []
        self.most_in_flight = 0
        self.in_flight = 0
        self._random = random.Random(0)

    def app(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/v1/chat/completions", self._chat)
        app.router.add_post("/inference/v1/generate", self._generate)
        app.router.add_get("/v1/models", self._models)
        app.router.add_get("/v1/models/{id:.+}", self._model)
        return app

    async def _models(self, _):
        return web.json_response({"object": "list", "data": [_card("scripted")]})

    async def _model(self, incoming):
        return web.json_response(_card(incoming.match_info["id"]))

    async def _generate(self, incoming):
        """vLLM's route for a trainer, which takes and gives token ids."""
        self.generated.append(body := await incoming.json())
        ids = self.engine(body["token_ids"])
        entries = [{"token": f"token_id:{each}", "logprob": -0.5} for each in ids]
        choice = {"token_ids": ids, "logprobs": {"content": entries}, "finish_reason": "stop"}
        return web.json_response({"choices": [choice]})

    async def _chat(self, incoming):
        headers = {name.lower(): value for name, value in incoming.headers.items()}
        self.requests.append(
            request := Request(await incoming.json(), headers, incoming.query_string)
        )
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            await asyncio.sleep(self.latency)
            outcome = self._answer(request)
            if outcome is STALL:
                await asyncio.Event().wait()
        finally:
            self.in_flight -= 1
        if outcome is DROP:
            incoming.transport.abort()
            return web.Response()
        body = (
            outcome.body if isinstance(outcome.body, bytes) else json.dumps(outcome.body).encode()
        )
        headers = {"Content-Type": "application/json", **outcome.headers}
        return web.Response(status=outcome.status, body=body, headers=headers)

    def _answer(self, request):
        given = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self.key and given != self.key:
            return error(401, f"Incorrect API key provided: {given}", code="invalid_api_key")
        if refusal := self.acts_as.refuse(request.body):
            return refusal
        said = self.script(request)
        if said is DROP or said is STALL or isinstance(said, Raw):
            return said
        heeded = {k: v for k, v in request.body.items() if k not in self.acts_as.ignores}
        return Raw(200, completion(said, heeded, self.acts_as, self._generator(request, heeded)))

    def _generator(self, request, heeded):
        if self.acts_as.caches:
            return random.Random(zlib.crc32(json.dumps(request.body).encode()))
        seed = heeded.get("seed", self.acts_as.default_seed)
        # As in real engines, the seed alone decides the random numbers, whatever the prompt.
        return self._random if seed is None else random.Random(seed)


def _card(name):
    return {"id": name, "object": "model", "created": 0, "owned_by": "tests"}


def completion(said, body, acts_as=None, generator=random):
    """The chat completion that answers `body` with what a script said."""
    acts_as = acts_as or Personality()
    drawn = [_choice(said, body, acts_as, generator) for _ in range(body.get("n") or 1)]
    prompt_tokens = sum(len(str(message["content"]).split()) for message in body["messages"])
    written = sum(tokens for _, tokens in drawn)
    return {
        "id": "chatcmpl-scripted",
        "object": "chat.completion",
        "created": 0,
        "model": body.get("model"),
        "choices": [{"index": index, **choice} for index, (choice, _) in enumerate(drawn)],
        "usage": {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": written,
            "total_tokens": prompt_tokens + written,
        },
    }


def _choice(said, body, acts_as, generator):
    answer = []
    for part in said if isinstance(said, list) else [said]:
        answer += _certain(part) if isinstance(part, str) else [_letter(part, body, generator)]
    thinking = []
    if acts_as.thinks(body):
        thinking = _certain("<think>" + " hm" * THINKING_TOKENS + " </think>\n")
    limit = Request(body, {}).limit
    tokens = (thinking + answer)[:limit]
    shown = tokens[len(thinking) :] if acts_as.hides_thinking else tokens
    choice = {
        "message": {"role": "assistant", "content": "".join(token for token, _ in shown)},
        "finish_reason": "stop" if len(tokens) == len(thinking + answer) else "length",
        "logprobs": _logprobs(shown, body, acts_as) if body.get("logprobs") else None,
    }
    return choice, len(tokens)


def _certain(text):
    """Text as tokens, each with its candidates' probabilities."""
    return [(token, {token: 0.999, "…": 0.001}) for token in re.findall(r" ?\w+|\W", text)]


def _letter(said, body, generator):
    shares = (said, 1 - said) if isinstance(said, int | float) else said
    candidates = dict(zip(ascii_uppercase, shares, strict=False))
    if body.get("temperature") == 0:
        return max(candidates, key=candidates.get), candidates
    return generator.choices(list(candidates), shares)[0], candidates


def _logprobs(tokens, body, acts_as):
    asked = int(body["logprobs"]) if acts_as.integer_logprobs else body.get("top_logprobs") or 0
    entries = []
    for token, candidates in tokens:
        if acts_as.collapsed:
            candidates = {other: float(other == token) for other in candidates}
        top = sorted(candidates.items(), key=lambda pair: -pair[1])[: min(asked, acts_as.listed)]
        entries.append(
            _entry(token, candidates[token]) | {"top_logprobs": [_entry(*c) for c in top]}
        )
    if not acts_as.integer_logprobs:
        return {"content": entries, "refusal": None}
    return {
        "tokens": [entry["token"] for entry in entries],
        "token_logprobs": [entry["logprob"] for entry in entries],
        "top_logprobs": [{c["token"]: c["logprob"] for c in e["top_logprobs"]} for e in entries],
    }


def _entry(token, probability):
    logprob = math.log(probability) if probability else -9999.0
    return {"token": token, "logprob": logprob, "bytes": list(token.encode(errors="replace"))}


@contextmanager
def serve(script, acts_as=None, *, key=None, latency=0.0, port=0, tls=None) -> Iterator[Server]:
    """Serve from a thread. With `key`, any other key gets a 401. `tls` is an SSLContext."""
    server = Server(script, acts_as or Personality(), key, latency)
    loop = asyncio.new_event_loop()
    runner = web.AppRunner(
        server.app(), access_log=None, shutdown_timeout=0.05, handler_cancellation=True
    )
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    def complete(coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, loop).result()

    try:
        complete(runner.setup())
        complete(web.TCPSite(runner, "127.0.0.1", port, backlog=2048, ssl_context=tls).start())
        server.url = f"http{'s' if tls else ''}://127.0.0.1:{runner.addresses[0][1]}/v1"
        yield server
    finally:
        complete(runner.cleanup())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
