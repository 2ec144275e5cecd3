"""What a chat completion says, whatever else is in it."""

import re
from typing import Any

from grounding_meter_env.asks import Reading
from grounding_meter_env.calls import Reply

_OPENS_THINKING = re.compile(
    r"<(?:think|thinking|thought|reasoning)>|\[THINK\]|<\|channel\|>", re.I
)
_ENDS_THINKING = re.compile(
    r"</(?:think|thinking|thought|reasoning)>|\[/THINK\]|<\|channel\|>final<\|message\|>", re.I
)


def choices_of(reply: Any) -> list[Reply]:
    choices = reply.get("choices") if isinstance(reply, dict) else None
    return [c for c in choices if isinstance(c, dict)] if isinstance(choices, list) else []


def answer_start(text: str) -> int | None:
    """Where the text after any thinking begins; None if the thinking never ends.

    Some templates open the block in the prompt, so its end may come without a start.
    """
    start = max((match.end() for match in _ENDS_THINKING.finditer(text)), default=0)
    return None if _OPENS_THINKING.search(text, start) else start


def written(choice: Reply) -> Reading:
    """The text of one choice without its thinking, or why there is none."""
    message = choice.get("message")
    message = message if isinstance(message, dict) else {"content": choice.get("text")}
    text = _text(message.get("content"))
    if message.get("refusal"):
        return Reading("unreadable", reason="refusal", text=_text(message["refusal"]))
    if choice.get("finish_reason") == "content_filter":
        return Reading("unreadable", reason="content filter")
    if (start := answer_start(text)) is None:
        return Reading("unreadable", reason="cut off inside the think block", text=text)
    if answer := text[start:].strip():
        return Reading("read", text=answer)
    if choice.get("finish_reason") == "length":
        return Reading("unreadable", reason="reasoning used up the token limit")
    return Reading("unreadable", reason="the reply is empty")


def _text(content: Any) -> str:
    if isinstance(content, list):
        parts = [part for part in content if isinstance(part, dict) and part.get("type") == "text"]
        return "".join(_text(part.get("text")) for part in parts)
    # JSON can carry half of a surrogate pair, which no file can.
    return content.encode(errors="replace").decode() if isinstance(content, str) else ""
