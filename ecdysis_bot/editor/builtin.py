"""The built-in editor: an agent that acts through JSON replies, so that it needs no tool calls from the server."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from ecdysis_bot.common.files import Changes
from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.common.phrases import clip
from ecdysis_bot.common.progress import log, step
from ecdysis_bot.common.prompting import EVIDENCE_SHARE, prompt
from ecdysis_bot.editor.protocol import EditJob, NoEdit
from ecdysis_bot.editor.workspace import Refused, Workspace
from ecdysis_bot.llm.chat import ChatMessage, Unusable
from ecdysis_bot.llm.model import Chat, Model
from ecdysis_bot.reviewer.fdcr import opening

FAILURES_IN_A_ROW = 4
GUARD_RETRIES = 2


class Append(Frozen):
    action: Literal["append"]
    path: str
    text: str


class Replace(Frozen):
    action: Literal["replace"]
    path: str
    old: str
    new: str


class Write(Frozen):
    action: Literal["write"]
    path: str
    text: str


class Delete(Frozen):
    action: Literal["delete"]
    path: str


class Read(Frozen):
    action: Literal["read"]
    path: str
    line: int = 1


class Search(Frozen):
    action: Literal["search"]
    text: str


Action = Append | Replace | Write | Delete | Read | Search


class Move(Frozen):
    actions: tuple[Annotated[Action, Field(discriminator="action")], ...]
    done: bool = False


Exchange = tuple[str, str]
"""A reply of the model's, and what came of it."""


class BuiltinEditor:
    def __init__(self, model: Model, max_steps: int, max_growth: int) -> None:
        self._model, self._max_steps = model, max_steps
        self._task = prompt("editor/editor", growth=max_growth)

    def edit(self, job: EditJob) -> Changes:
        workspace, format_ = Workspace(job.files, job.may_edit), self.move_shape(job)
        exchanges: list[Exchange] = []
        failures = 0
        turned_down: list[Changes] = []
        for number in range(1, self._max_steps + 1):
            with step(f"Editing, step {number}"):
                reply = self._model.ask(self._chat(job, exchanges), format_, self.max_tokens(bool(failures)))
            results: list[str] = []
            try:
                move = reply.parsed(Move)
                for action in move.actions:
                    results.append(self._carry_out(action, workspace))
                if self.is_last(move):
                    if not (changes := workspace.changes()):
                        raise Refused("No file has changed yet. Carry out the spec.")
                    # Past its retries the change is handed in, so that the history shows why it was rejected.
                    if not (objections := job.objections(changes)) or len(turned_down) == GUARD_RETRIES:
                        return changes
                    turned_down.append(changes)
                    raise Refused(f"The change cannot be accepted. {' '.join(objections)} Mend that.")
                failures = 0
            except (Unusable, Refused) as failure:
                failures += 1
                log.info("  %s", str(failure).splitlines()[0])
                if failures == FAILURES_IN_A_ROW and turned_down:
                    return turned_down[-1]
                if failures == FAILURES_IN_A_ROW:
                    raise NoEdit(f"The editor failed {failures} times in a row. The last time: {failure}") from None
                results.append(f"{failure}\nAny actions after this point were not run.")
            exchanges.append((reply.text or "(nothing)", "\n\n".join(results)))
        raise NoEdit(f"The editor did not finish in {self._max_steps} steps. `max_steps` in [editor] allows more.")

    def _carry_out(self, action: Action, workspace: Workspace) -> str:
        match action:
            case Append():
                return workspace.append(action.path, action.text)
            case Replace():
                return workspace.replace(action.path, action.old, action.new)
            case Write():
                return workspace.write(action.path, action.text)
            case Delete():
                return workspace.delete(action.path)
            case Read():
                return workspace.read(action.path, action.line, self._model.room // 6)
            case Search():
                return workspace.search(action.text)

    def _chat(self, job: EditJob, exchanges: Sequence[Exchange]) -> Chat:
        def fitted(room: int) -> list[ChatMessage]:
            start = self.opening(job, room)
            left = max(room // 5, room - sum(len(message.content) for message in start))
            recent: list[ChatMessage] = []
            for number, (said, result) in reversed(list(enumerate(exchanges, 1))):
                if recent and len(said) + len(result) > left:
                    break
                said = clip(said, left // 3)
                result = f"Result of step {number}:\n{clip(result, left - len(said))}"
                recent[:0] = [ChatMessage(role="assistant", content=said), ChatMessage(role="user", content=result)]
                left -= len(said) + len(result)
            return start + recent

        return fitted

    def opening(self, job: EditJob, room: int) -> list[ChatMessage]:
        return opening(job.brief(int(room * EVIDENCE_SHARE)), self._task)

    def move_shape(self, job: EditJob) -> type[BaseModel]:
        return Move

    def max_tokens(self, retry: bool) -> int | None:
        return None

    def is_last(self, move: Move) -> bool:
        """A model that ends on a read or a search still wants to see the result."""
        return not move.actions or (move.done and not isinstance(move.actions[-1], Read | Search))
