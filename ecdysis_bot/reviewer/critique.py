"""The Critic reads a finished change, before any rollout is spent on it."""

from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.common.phrases import clip, fenced
from ecdysis_bot.common.progress import step
from ecdysis_bot.common.prompting import prompt
from ecdysis_bot.llm.chat import ChatMessage
from ecdysis_bot.llm.model import Model
from ecdysis_bot.record.spec import Spec, Turn
from ecdysis_bot.reviewer.asking import ask_for
from ecdysis_bot.reviewer.roles import Roles

SPEC_SHARE, DIFF_SHARE = 0.08, 0.3


class Critique(Frozen):
    objections: tuple[str, ...] = ()
    title: str = ""

    def as_turn(self) -> Turn:
        """For the transcript, where pass 0 is a reading of a diff."""
        text = "\n".join(f"- {objection}" for objection in self.objections) or "No objection."
        return Turn(role="critic", pass_number=0, text=text)


def critique(model: Model, roles: Roles, spec: Spec, diff: str) -> Critique:
    """A reply that cannot be used is no objection."""
    if not roles.investigates:
        return Critique()
    diff = roles.sources.scrub(diff)

    def chat(room: int) -> list[ChatMessage]:
        shown = fenced(clip(diff, int(room * DIFF_SHARE)), "diff")
        material = f"## The spec\n\n{clip(spec.as_brief(), int(room * SPEC_SHARE))}\n\n## The editor's diff\n\n{shown}"
        return roles.opening(room, material, prompt("reviewer/critic_diff"))

    with step("The Critic reads the diff"):
        answer = ask_for(model, chat, Critique) or Critique()
    return answer.replace(objections=tuple(filter(None, map(str.strip, answer.objections))))
