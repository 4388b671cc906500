"""A response's body as a reply and its usage. It is read as plain JSON, since servers leave out required fields."""

from typing import Any

from ecdysis_bot.budget import ModelUsage
from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.llm.chat import Reply


class Completion(Frozen):
    reply: Reply
    usage: ModelUsage
    reasoned: bool


def error_in(response: Any) -> Any:
    """A gateway that has already sent its 200 puts a later error into the body."""
    return response.get("error") or (response.get("choices") or [{}])[0].get("error")


def completion_in(response: Any) -> Completion:
    choice, tokens = response["choices"][0], response.get("usage") or {}
    message, usage = choice["message"], _usage(tokens)
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    reply = Reply(
        content=content.encode(errors="replace").decode(),
        finish_reason=choice.get("finish_reason") or "stop",
        refusal=message.get("refusal") or "",
    )
    signs_of_reasoning = (
        message.get("reasoning") or message.get("reasoning_content"),
        (tokens.get("completion_tokens_details") or {}).get("reasoning_tokens"),
        usage.output_tokens > (tokens.get("completion_tokens") or 0),
        reply.text != reply.content.strip(),
    )
    return Completion(reply=reply, usage=usage, reasoned=any(signs_of_reasoning))


def _usage(tokens: dict[str, Any]) -> ModelUsage:
    prompt, details = tokens.get("prompt_tokens") or 0, tokens.get("prompt_tokens_details") or {}
    cached = details.get("cached_tokens") or 0
    written = details.get("cache_write_tokens") or tokens.get("cache_creation_input_tokens") or 0
    # Some gateways count the cached tokens apart from the prompt's.
    read = prompt + cached + written if cached > prompt else prompt
    return ModelUsage(
        model_calls=1,
        input_tokens=read,
        cached_tokens=cached,
        cache_write_tokens=min(written, read - cached),
        # Some servers count reasoning in the total only.
        output_tokens=max(tokens.get("completion_tokens") or 0, (tokens.get("total_tokens") or 0) - read),
    )
