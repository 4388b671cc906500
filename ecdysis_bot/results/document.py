"""JSON, decoded straight into the fields that a reader asks for. The rest is skipped and takes no memory."""

import codecs
import json
import mmap
from collections.abc import Callable
from typing import Any, Self, TypeVar, cast

import msgspec

from ecdysis_bot.results.problems import Malformed
from ecdysis_bot.results.sources import Source
from ecdysis_bot.results.values import text

T = TypeVar("T")

NULL = msgspec.Raw(b"null")
_RELEASE_EVERY = 64


class SeveralValues(Malformed):
    """More JSON follows the first value, as in JSON Lines."""


class Landmark:
    """Decoding a field of this type frees the memory of the file's pages that were read so far."""

    def __init__(self, value: Any) -> None:
        self.value = value


class Document:
    def __init__(self, data: bytes | mmap.mmap) -> None:
        self._data = data
        self._steps = 0
        self._whole: bytes | memoryview = memoryview(data)[3 if data[:3] == codecs.BOM_UTF8 else 0 :]

    @classmethod
    def open(cls, source: Source) -> Self:
        source.check_size()
        with source.path.open("rb") as file:
            return cls(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if source.head else b"")

    def read(self, shape: type[T]) -> T:
        try:
            return cast(T, self.part(self._whole, shape))
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            # Python's own parser accepts the NaN and lone surrogates that Python writes, and gives an error's line.
            self._whole = text(parse(str(self._whole, "utf-8"), parse_constant=lambda _: None)).encode()
            return cast(T, self.part(self._whole, shape))

    def part(self, raw: msgspec.Raw | bytes | memoryview, shape: Any) -> Any:
        """Decode a field that an earlier read left raw."""
        self._step()
        return msgspec.json.decode(raw, type=shape, strict=False, dec_hook=self._landmark)

    def _landmark(self, _: type, value: Any) -> Landmark:
        self._step()
        return Landmark(value)

    def _step(self) -> None:
        self._steps += 1
        if self._steps % _RELEASE_EVERY == 0 and isinstance(self._data, mmap.mmap):
            self._data.madvise(mmap.MADV_DONTNEED)


def parse(written: str, **hooks: Callable[[Any], Any]) -> Any:
    try:
        return json.loads(written, **hooks)  # type: ignore[arg-type]
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}" if "\n" in written else f"column {error.colno}"
        if error.pos >= len(written.rstrip()) or error.msg.startswith("Unterminated"):
            raise Malformed("the JSON is cut off. Run the eval again, or copy the whole file.", place) from None
        kind = SeveralValues if error.msg == "Extra data" else Malformed
        raise kind(f"this is not valid JSON ({error.msg.removesuffix(' at')}). Correct or remove it.", place) from None
    except ValueError:
        raise Malformed("a number has thousands of digits. Write it as text.") from None
