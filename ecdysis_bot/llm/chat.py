"""What is said to a model and what it says back."""

import json
import re
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from ecdysis_bot.common.frozen import Frozen

T = TypeVar("T", bound=BaseModel)

_THINKING = re.compile(r"\A\s*<think(?:ing)?>.*?(?:</think(?:ing)?>|\Z)", re.DOTALL)
# A chat template can put the opening tag into the prompt. A reply that is JSON, or only quotes the tag, stays whole.
_THINKING_WITHOUT_START = re.compile(r"""\A(?!\s*(?:\{|```))(?:(?!</?think>).)*(?<![`'" ])</think>""", re.DOTALL)


class ChatMessage(Frozen):
    role: Literal["system", "user", "assistant"]
    content: str


class Unusable(Exception):
    """A reply that cannot be used. The message tells the model why."""


class Overflow(Exception):
    """The request did not fit the model's context."""

    def __init__(self, context_tokens: int | None) -> None:
        self.context_tokens = context_tokens


class Reply(Frozen):
    content: str
    finish_reason: str = "stop"
    refusal: str = ""

    @property
    def text(self) -> str:
        thinking = _THINKING.match(self.content) or _THINKING_WITHOUT_START.match(self.content)
        return self.content[thinking.end() if thinking else 0 :].strip()

    @property
    def cut_off(self) -> bool:
        return self.finish_reason.lower() in ("length", "max_tokens", "content_filter", "error", "abort")

    def parsed(self, shape: type[T]) -> T:
        """The JSON object in the reply, whatever prose or code fence surrounds it."""
        if self.cut_off:
            raise Unusable("The reply was cut off before its end. Give a shorter one.")
        if self.refusal:
            raise Unusable(f"The reply was a refusal: {self.refusal}")
        start = re.search(r'\{\s*"', self.text)
        if not start:
            raise Unusable("The reply holds no JSON object.")
        try:
            return shape.model_validate(json.JSONDecoder(strict=False).raw_decode(self.text, start.start())[0])
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
            raise Unusable(f"The JSON has the wrong shape ({'; '.join(problems)}).") from None
        except (ValueError, RecursionError) as error:
            raise Unusable(f"The reply is not valid JSON ({error}).") from None
