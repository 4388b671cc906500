"""All that differs for a model of a few billion parameters: the roles agree on one sentence, which the editor adds.

Given the full job, such a model restates the evidence, copies from the runs and picks code that it cannot write.
It also rambles, so its replies get a token limit.
"""

from typing import Annotated

from pydantic import BaseModel, Field, create_model

from ecdysis_bot.agent.actions import Action
from ecdysis_bot.agent.opening import brief_size
from ecdysis_bot.common.files import is_prose
from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.common.phrases import clip
from ecdysis_bot.common.prompting import prompt
from ecdysis_bot.config import EMBEDDED, ModelConfig
from ecdysis_bot.editor.builtin import Session
from ecdysis_bot.editor.json_actions import Append, Move
from ecdysis_bot.editor.protocol import EditJob
from ecdysis_bot.llm.chat import ChatMessage, Reply
from ecdysis_bot.llm.schema import one_of
from ecdysis_bot.record.spec import ProposedChange, Spec
from ecdysis_bot.reviewer.brief import HARNESS_SHARE, Brief
from ecdysis_bot.reviewer.roles import Roles

CHARACTERS_PER_EXAMPLE = 2500

_Sentence = Annotated[str, Field(json_schema_extra={"minLength": 10})]


def is_small(model: ModelConfig) -> bool:
    return model.small or model.name == EMBEDDED


def roles_for(model: ModelConfig) -> type[Roles]:
    return SmallRoles if is_small(model) else Roles


def _up_to(most: int) -> object:
    return Field(json_schema_extra={"minItems": 1, "maxItems": most})


class SmallBrief(Brief):
    """Few runs, cut to fit, and nothing about limits that one sentence cannot meet."""

    def _limits(self, characters: int) -> str:
        return ""

    def _system_message(self, room: int) -> str:
        return ""

    def _task_lists(self, room: int) -> list[str]:
        return [clip(", ".join(group.tasks), room // 4) for group in self.groups]

    def _room_for_files(self, characters: int, left: int) -> int:
        return int(characters * HARNESS_SHARE)

    def _examples(self, room: int, characters: int) -> str:
        return self._excerpts(room, max(3, characters // CHARACTERS_PER_EXAMPLE))


class SmallRoles(Roles):
    brief_type = SmallBrief
    investigates = False

    def opening(self, room: int, discussion: str, task: str) -> list[ChatMessage]:
        parts = [self.sources.brief(brief_size(room)), discussion, "## Your turn", task]
        return [
            ChatMessage(role="system", content=prompt("reviewer/small/system")),
            ChatMessage(role="user", content="\n\n".join(filter(None, parts))),
        ]

    def task(self, name: str, words: int) -> str:
        name = "critic" if name == "critic_again" else name
        return f"{self.brief.complaint}\n\n{prompt(f'reviewer/small/{name}')}"

    def max_tokens(self, name: str, retry: bool) -> int:
        return 500 if retry else 250 if name == "moderator" else 60

    def spec_shape(self) -> type[BaseModel]:
        files = list(filter(self.brief.may_edit, self.sources.files))
        prompts = [path for path in files if is_prose(path)] or files

        # It goes by the keys: "description" makes it describe a file, and "patterns" makes it write a regex.
        class Change(Frozen):
            instruction: _Sentence
            component: Annotated[str, Field(json_schema_extra=one_of(prompts))]

        class Spec(Frozen):
            failures: Annotated[tuple[_Sentence, ...], _up_to(1)]
            proposed_changes: Annotated[tuple[Change, ...], _up_to(1)]
            target_tasks: Annotated[
                tuple[Annotated[str, Field(json_schema_extra=one_of(self.brief.failing_tasks))], ...], _up_to(4)
            ]

        return Spec

    def read_spec(self, reply: Reply) -> Spec:
        small = reply.parsed(self.spec_shape()).model_dump()
        changes = tuple(
            ProposedChange(component=each["component"], description=each["instruction"], rationale=self.brief.complaint)
            for each in small["proposed_changes"]
        )
        return Spec(failure_patterns=small["failures"], proposed_changes=changes, target_tasks=small["target_tasks"])


class SmallSession(Session):
    last_call = ""

    def __init__(self, job: EditJob, steps: int) -> None:
        super().__init__(job, steps)
        self._change = job.spec.proposed_changes[0]
        # It invents paths, and goes on adding actions for as long as it may.
        path = Field(json_schema_extra=one_of([self._change.component]))
        append = create_model("Append", __base__=Append, path=(str, path))
        self.shape = create_model("Move", __base__=Move, actions=(tuple[append, ...], _up_to(1)))

    def opening(self, room: int) -> list[ChatMessage]:
        task = prompt("editor/small", path=self._change.component, sentence=self._change.description)
        return [ChatMessage(role="user", content=task)]

    def max_tokens(self) -> int:
        return 400 if self._failures else 150

    def actions(self, reply: Reply) -> list[Action]:
        return reply.parsed(Move).replace(done=True).as_actions()
