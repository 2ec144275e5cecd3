"""An endpoint as a `Model`: probed once, then asked in the way that worked."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from grounding_meter_env.asks import Ask, user
from grounding_meter_env.calls import Call, CallCounter, Chat, ProbeResult, Reply
from grounding_meter_env.errors import CallFailed, InputError
from grounding_meter_env.models.endpoint.bodies import (
    LIMIT_NAMES,
    body_for,
    check_extra_body,
    without,
)
from grounding_meter_env.models.endpoint.caller import Caller, NeverReached
from grounding_meter_env.models.endpoint.probe import Probe
from grounding_meter_env.models.endpoint.providers import preset_for
from grounding_meter_env.models.endpoint.remedies import amended, named_field
from grounding_meter_env.models.endpoint.responses import Rejected
from grounding_meter_env.models.endpoint.transport import Body, Transport
from grounding_meter_env.settings import ModelSettings

_ANY_TEXT = Ask((user("Reply with the word OK."),), "text")


class Endpoint:
    def __init__(
        self, name: str, settings: ModelSettings, counter: CallCounter, transport: Transport
    ) -> None:
        if settings.read == "text":
            raise InputError(
                "--read text needs a model in this process (-m hf:NAME): "
                "read an endpoint with --read auto, logprobs or sample"
            )
        check_extra_body(settings)
        self.capacity = settings.concurrency
        self._preset = preset_for(settings.provider, transport.url)
        self._name = name.removeprefix(self._preset.prefix)
        self._settings = settings
        self._transport = transport
        self._caller = Caller(transport, settings, counter)
        self._request: Body = {}
        self._refuses_zero = False

    async def prepare(self, asks: Sequence[Ask], saved: ProbeResult | None = None) -> ProbeResult:
        url = self._transport.url
        if saved and saved.endpoint and url and saved.endpoint != url:
            raise InputError(
                f"this folder was run against {saved.endpoint}, and the endpoint is now {url}: "
                "give the same --base-url, or another --out"
            )
        asks = _most_demanding(asks)
        setup = saved or await self._probe(asks)
        self._request = setup.request
        first = Chat(asks[0].messages, asks[0].wants == "choice", setup.read == "logprobs")
        self._caller.known_good = body_for(first, self._request, self._settings)
        return setup.model_copy(update={"endpoint": url})

    async def send(self, call: Call) -> Reply:
        assert isinstance(call, Chat), "an endpoint is never read by likelihood"
        if call.draws is None:
            return await self._chat(call)
        replies, left = [], call.draws
        while left:
            reply = await self._chat(replace(call, draws=left))
            replies.append(reply | {"choices": reply["choices"][: len(left)]})
            left = left[len(reply["choices"]) :]
        return _joined(replies)

    async def close(self) -> None:
        if self._transport.close:
            await self._transport.close()

    async def _probe(self, asks: Sequence[Ask]) -> ProbeResult:
        try:
            return await Probe(self._caller, self._name, self._preset, self._settings, asks).run()
        except NeverReached as error:
            raise InputError(str(error)) from None
        except CallFailed as fault:
            raise InputError(
                f"{self._transport.url or 'the endpoint'} cannot answer for '{self._name}' "
                f"({fault}). --extra-body sets a field of the request, or removes it with null."
            ) from None

    async def _chat(self, call: Chat) -> Reply:
        body = body_for(call, self._request, self._settings)
        if self._refuses_zero and not call.brief:
            body = without(body, "temperature")
        try:
            return await self._caller.call(body)
        except Rejected as refusal:
            # The probe may not have met temperature 0, or a long prompt beside a generous limit.
            name = named_field(body, str(refusal))
            zero = name == "temperature" and not call.brief
            better = amended(body, str(refusal), fixed=self._settings.extra_body)
            if not (better and (zero or name in LIMIT_NAMES)):
                raise
            self._refuses_zero |= zero
            return await self._caller.call(better)


def _most_demanding(asks: Sequence[Ask]) -> list[Ask]:
    for wants in ("choice", "answer", "text"):
        if alike := [ask for ask in asks if ask.wants == wants]:
            return alike
    return [_ANY_TEXT]


def _joined(replies: list[Reply]) -> Reply:
    if len(replies) == 1:
        return replies[0]
    choices = [choice for reply in replies for choice in reply["choices"]]
    usage: Counter[str] = Counter()
    for counts in (reply["usage"] for reply in replies if isinstance(reply.get("usage"), dict)):
        usage.update({kind: count for kind, count in counts.items() if isinstance(count, int)})
    renumbered = [choice | {"index": index} for index, choice in enumerate(choices)]
    return replies[0] | {"choices": renumbered, "usage": dict(usage)}
