"""All that differs for a model of a few billion parameters: the roles agree on one sentence, which the editor adds.

Given the full job, such a model restates the evidence, copies from the runs and picks code that it cannot write.
It also rambles, so its replies get a token limit.
"""

from typing import Annotated

from pydantic import BaseModel, Field, create_model

from ecdysis_bot.common.files import is_prose
from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.common.prompting import prompt
from ecdysis_bot.config import EMBEDDED, ModelConfig
from ecdysis_bot.editor.builtin import Append, BuiltinEditor, Move
from ecdysis_bot.editor.protocol import EditJob
from ecdysis_bot.llm.chat import ChatMessage, Reply
from ecdysis_bot.llm.schema import one_of
from ecdysis_bot.record.spec import ProposedChange, Spec
from ecdysis_bot.reviewer.roles import Roles

_Sentence = Annotated[str, Field(json_schema_extra={"minLength": 10})]


def is_small(model: ModelConfig) -> bool:
    return model.small or model.name == EMBEDDED


def roles_for(model: ModelConfig) -> type[Roles]:
    return SmallRoles if is_small(model) else Roles


def _up_to(most: int) -> object:
    return Field(json_schema_extra={"minItems": 1, "maxItems": most})


class SmallRoles(Roles):
    def task(self, name: str, words: int) -> str:
        return f"{self.given.complaint}\n\n{prompt(f'reviewer/small/{name}')}"

    def max_tokens(self, name: str, retry: bool) -> int:
        return 500 if retry else 250 if name == "moderator" else 60

    def spec_shape(self) -> type[BaseModel]:
        prompts = [path for path in self.given.files if is_prose(path)] or self.given.files

        # It goes by the keys: "description" makes it describe a file, and "patterns" makes it write a regex.
        class Change(Frozen):
            instruction: _Sentence
            component: Annotated[str, Field(json_schema_extra=one_of(prompts))]

        class Spec(Frozen):
            failures: Annotated[tuple[_Sentence, ...], _up_to(1)]
            proposed_changes: Annotated[tuple[Change, ...], _up_to(1)]
            target_tasks: Annotated[
                tuple[Annotated[str, Field(json_schema_extra=one_of(self.given.tasks))], ...], _up_to(4)
            ]

        return Spec

    def read_spec(self, reply: Reply) -> Spec:
        small = reply.parsed(self.spec_shape()).model_dump()
        changes = tuple(
            ProposedChange(component=each["component"], description=each["instruction"], rationale=self.given.complaint)
            for each in small["proposed_changes"]
        )
        return Spec(failure_patterns=small["failures"], proposed_changes=changes, target_tasks=small["target_tasks"])


class SmallEditor(BuiltinEditor):
    def opening(self, job: EditJob, room: int) -> list[ChatMessage]:
        change = job.spec.proposed_changes[0]
        task = prompt("editor/small", path=change.component, sentence=change.description)
        return [ChatMessage(role="user", content=task)]

    def move_shape(self, job: EditJob) -> type[BaseModel]:
        """It invents paths, and goes on adding actions for as long as it may."""
        path = Field(json_schema_extra=one_of([job.spec.proposed_changes[0].component]))
        append = create_model("Append", __base__=Append, path=(str, path))
        return create_model("Move", __base__=Move, actions=(tuple[append, ...], _up_to(1)))

    def max_tokens(self, retry: bool) -> int:
        return 400 if retry else 150

    def is_last(self, move: Move) -> bool:
        return super().is_last(move.replace(done=True))
