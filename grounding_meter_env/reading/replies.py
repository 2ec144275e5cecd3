"""Extracts the text, or the error, from a chat completion."""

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


def error_in(reply: Any) -> str | None:
    """Why the reply is not a chat completion, or None if it is one."""
    body = reply[0] if isinstance(reply, list) and reply else reply
    choices = choices_of(body)
    for part in [body, *choices]:
        if isinstance(part, dict) and (error := part.get("error")):
            return str(error.get("message", error) if isinstance(error, dict) else error)
    if any(choice.get("finish_reason") == "error" for choice in choices):
        return "the reply ended in an error"
    return None if choices_of(reply) else "the reply has no choices"


def thinks_apart(choice: Reply) -> bool:
    """Whether the server moved the model's reasoning to a field of its own."""
    message = _message(choice)
    return any(_text(message.get(name)).strip() for name in ("reasoning", "reasoning_content"))


def is_cut_off(choice: Reply) -> bool:
    return choice.get("finish_reason") == "length"


def is_blank(choice: Reply) -> bool:
    """Whether the model wrote white space at most, and nothing was held back."""
    message = _message(choice)
    held_back = message.get("refusal") or choice.get("finish_reason") == "content_filter"
    return not (held_back or thinks_apart(choice) or _text(message.get("content")).strip())


def answer_start(text: str) -> int | None:
    """Where the text after any thinking begins; None if the thinking never ends.

    Some templates open the block in the prompt, so its end may come without a start.
    """
    start = max((match.end() for match in _ENDS_THINKING.finditer(text)), default=0)
    return None if _OPENS_THINKING.search(text, start) else start


def written(choice: Reply) -> Reading:
    """The text of one choice without its thinking, or why there is none."""
    message = _message(choice)
    text = _text(message.get("content"))
    if message.get("refusal"):
        return Reading("unreadable", reason="refusal", text=_text(message["refusal"]))
    if choice.get("finish_reason") == "content_filter":
        return Reading("unreadable", reason="content filter")
    if (start := answer_start(text)) is None:
        return Reading("unreadable", reason="cut off inside the think block", text=text)
    if answer := text[start:].strip():
        return Reading("read", text=answer)
    if is_cut_off(choice):
        return Reading("unreadable", reason="reasoning used up the token limit")
    return Reading("unreadable", reason="the reply is empty")


def _message(choice: Reply) -> Reply:
    message = choice.get("message")
    return message if isinstance(message, dict) else {"content": choice.get("text")}


def _text(content: Any) -> str:
    if isinstance(content, list):
        parts = [part for part in content if isinstance(part, dict) and part.get("type") == "text"]
        return "".join(_text(part.get("text")) for part in parts)
    # JSON can carry half of a surrogate pair, which cannot be written to a UTF-8 file.
    return content.encode(errors="replace").decode() if isinstance(content, str) else ""
