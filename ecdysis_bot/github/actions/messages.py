"""What a job is told through the dispatch's inputs, and what it answers in its artifact."""

import base64
import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PlainSerializer, PlainValidator, TypeAdapter

from ecdysis_bot.common.errors import EcdysisError, UsageError
from ecdysis_bot.common.files import SYMLINK, File
from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.results.records import from_record, to_record
from ecdysis_bot.results.trajectory import Trajectory

RESULT_FILE = "result.json"
LARGEST_RESULT = 500_000_000
LARGEST_MATRIX = 256
LONGEST_ORDERS = 54_000
"""A dispatch's inputs may hold 65,535 characters. The rest is for the names of a full matrix."""

Kind = Literal["eval", "edit"]


class JobOrder(Frozen):
    """The work of one job."""

    name: str
    """Of the job and its artifact, as `WORK-RANDOM`. Orders for the same work can take each other's results."""
    tasks: tuple[str, ...] | None = None
    seed: int = 0
    brief: str = ""
    check: bool = False
    """Run `[harness] check` in place of the eval."""


def work_of(name: str) -> str:
    return name.partition("-")[0]


def pack(orders: Sequence[JobOrder]) -> str:
    text = json.dumps([order.model_dump(exclude_defaults=True) for order in orders])
    return base64.b64encode(lzma.compress(text.encode())).decode()


class Assignment(Frozen):
    """One job's part of a dispatch."""

    kind: Kind
    commit: str
    base: str
    order: JobOrder


def read_assignment(event: bytes, name: str) -> Assignment:
    try:
        inputs = json.loads(event)["inputs"]
        orders = {order["name"]: order for order in json.loads(lzma.decompress(base64.b64decode(inputs["orders"])))}
        return Assignment.model_validate({**inputs, "order": orders[name]})
    except (KeyError, TypeError, ValueError, lzma.LZMAError):
        raise UsageError("This job has no orders from the bot. Start the train workflow, not this one.") from None


def fit_one_dispatch(orders: Sequence[JobOrder]) -> bool:
    return len(orders) <= LARGEST_MATRIX and len(pack(orders)) <= LONGEST_ORDERS


def _as_trajectory(value: object) -> Trajectory:
    """Through the reader of results files, so that a job can claim nothing that a local eval could not."""
    return value if isinstance(value, Trajectory) else from_record(TypeAdapter(dict).validate_python(value))


def _within_the_folder(changes: dict[str, File | None]) -> dict[str, File | None]:
    for path, file in changes.items():
        if "\0" in path or {"", ".", "..", ".git"} & set(path.casefold().split("/")):
            raise ValueError("a changed path leaves the editor's folder")
        if file and not file.is_plain and file.mode != SYMLINK:
            raise ValueError("a changed file has an unknown mode")
    return changes


class Result(Frozen):
    trajectories: tuple[Annotated[Trajectory, PlainValidator(_as_trajectory), PlainSerializer(to_record)], ...] = ()
    changes: Annotated[dict[str, File | None], AfterValidator(_within_the_folder)] = Field(default_factory=dict)
    problem: str = ""
    """Why the eval's results are incomplete, or why the editor made no change."""
    timed_out: bool = False
    exit: str = ""
    tail: str = ""
    error: str = ""
    """A failure that would have ended a local round too, so running the job again would not help."""

    def to_bytes(self) -> bytes:
        # Going through `json` escapes lone surrogates, which a trace can hold.
        return json.dumps(self.model_dump(), default=lambda raw: base64.urlsafe_b64encode(raw).decode()).encode()


def read_result(archive: bytes) -> Result | None:
    """None unless it is a well-formed result: harness code may have written it. Nothing is unpacked to disk."""
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as opened:
            entry = opened.getinfo(RESULT_FILE)
            # Only these two methods are read in bounded steps.
            if entry.file_size > LARGEST_RESULT or entry.compress_type not in (
                zipfile.ZIP_STORED,
                zipfile.ZIP_DEFLATED,
            ):
                return None
            with opened.open(entry) as stream:
                return Result.model_validate(json.loads(stream.read(entry.file_size)))
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError, EcdysisError):
        return None
