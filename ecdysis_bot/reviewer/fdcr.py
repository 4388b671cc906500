"""Failure-Driven Collaborative Refinement: three roles argue, and the Moderator decides."""

import re
from collections.abc import Iterator, Sequence

from ecdysis_bot.common.phrases import clip
from ecdysis_bot.common.progress import step
from ecdysis_bot.common.prompting import EVIDENCE_SHARE, prompt
from ecdysis_bot.llm.chat import ChatMessage, Unusable
from ecdysis_bot.llm.model import Chat, Model
from ecdysis_bot.record.spec import Review, Role, Spec, Turn
from ecdysis_bot.reviewer.roles import ReviewInput, Roles

DISCUSSION_SHARE = 0.3
MOST_WORDS = 400
CHARACTERS_PER_WORD = 7


def review(model: Model, roles: Roles, passes: int) -> Review:
    speakers = list(_speakers(passes))
    words = min(MOST_WORDS, int(model.full_room * DISCUSSION_SHARE) // len(speakers) // CHARACTERS_PER_WORD)
    transcript: list[Turn] = []
    for number, role in speakers:
        task = roles.task("analyst_again" if role == "analyst" and number > 1 else role, words)
        with step(f"Review, pass {number} of {passes}: the {role.title()}"):
            transcript.append(Turn(role=role, pass_number=number, text=_speak(model, roles, role, transcript, task)))
    with step("Review: the Moderator writes the spec"):
        return _moderate(model, roles, transcript)


def _speakers(passes: int) -> Iterator[tuple[int, Role]]:
    for number in range(1, passes + 1):
        yield number, "analyst"
        yield number, "critic"
        if number < passes:  # The Moderator does this job after the last pass.
            yield number, "engineer"


def _speak(model: Model, roles: Roles, role: Role, transcript: Sequence[Turn], task: str) -> str:
    reply = model.ask(_chat(roles.given, transcript, task), max_tokens=roles.max_tokens(role, False))
    if not reply.text:
        reply = model.ask(
            _chat(roles.given, transcript, f"{task}\n\nYour last reply was empty."),
            max_tokens=roles.max_tokens(role, True),
        )
    if not reply.text:
        return f"(No answer. {reply.refusal})" if reply.refusal else "(No answer.)"
    if reply.cut_off:
        # Half a sentence can say the opposite of the whole one.
        whole = re.match(r".*(?:[^\d][.!?](?=\s)|\n)", reply.text, re.DOTALL)
        return f"{whole[0].rstrip() if whole else ''}\n(The rest was cut off.)".lstrip()
    return reply.text


def _moderate(model: Model, roles: Roles, transcript: list[Turn]) -> Review:
    spec, problem, retry = None, "", ""
    for _ in range(2):
        chat = _chat(roles.given, transcript, roles.task("moderator", MOST_WORDS) + retry)
        reply = model.ask(chat, roles.spec_shape(), roles.max_tokens("moderator", bool(retry)))
        try:
            spec, problem = _accepted(roles.read_spec(reply), roles.given), ""
            break
        except Unusable as error:
            problem = str(error)
            retry = f"\n\nYour last reply could not be used. {problem}"
    ruling = Turn(role="moderator", pass_number=transcript[-1].pass_number, text=reply.text)
    return Review(transcript=(*transcript, ruling), spec=spec, problem=problem)


def _accepted(spec: Spec, given: ReviewInput) -> Spec:
    """Targets that are not among the reviewed tasks are dropped."""
    changes = tuple(change for change in spec.proposed_changes if change.description.strip())
    if not changes and not (given.skills and spec.skills):
        raise Unusable("The spec proposes no change.")
    targets = tuple(dict.fromkeys(task for task in spec.target_tasks if task in given.tasks))
    return spec.replace(proposed_changes=changes, target_tasks=targets)


def _chat(given: ReviewInput, transcript: Sequence[Turn], task: str) -> Chat:
    def fitted(room: int) -> list[ChatMessage]:
        parts = [given.evidence(int(room * EVIDENCE_SHARE)), clip(given.request, room // 8)]
        if transcript:
            each = int(room * DISCUSSION_SHARE) // len(transcript)
            parts.append("## The discussion so far")
            parts += [f"{turn.role.title()}:\n{clip(turn.text, each)}" for turn in transcript]
        return opening("\n\n".join(filter(None, parts)), task)

    return fitted


def opening(material: str, task: str) -> list[ChatMessage]:
    """The material comes first and the role last, so that every request of a round starts alike."""
    return [
        ChatMessage(role="system", content=prompt("reviewer/system")),
        ChatMessage(role="user", content=f"{material}\n\n## Your turn\n\n{task}"),
    ]
