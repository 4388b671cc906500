"""Proposes `editable`: the prompts, tools and agent code, and nothing that judges them."""

import re
from collections import Counter
from pathlib import PurePosixPath

from ecdysis_bot.editor import file_kinds
from ecdysis_bot.onboarding.init.evals import Eval
from ecdysis_bot.onboarding.init.survey import Survey


def harness_files(survey: Survey, found: Eval) -> list[str]:
    judging = {*found.sources, found.program}
    if known := [
        path
        for path in found.editable
        if path not in judging and not file_kinds.holds_judging_code(path, survey.text(path))
    ]:
        return known
    offered = [
        path for path in survey.files if path not in judging and file_kinds.may_be_offered(path, survey.text(path))
    ]
    used = set(survey.mentioned_in(found.sources, offered))
    # A JSON or YAML file that the eval itself opens is more likely its cases than a part of the agent.
    offered = [
        path
        for path in offered
        if path not in used
        or file_kinds.suffix(path) not in file_kinds.SETTINGS
        or file_kinds.named_like_a_prompt(path)
    ]
    return [path for path in offered if file_kinds.named_like_a_harness(path)] or [
        path for path in offered if path in used
    ]


def as_patterns(survey: Survey, files: list[str]) -> list[str]:
    """A folder that holds nothing else is given whole, so that the editor can add files to it."""
    chosen, present = (
        Counter(folder for path in paths for folder in PurePosixPath(path).parents[:-1])
        for paths in (files, {*survey.files, *files})
    )
    patterns = []
    for path in files:
        whole = [folder for folder in PurePosixPath(path).parents[:-1] if chosen[folder] == present[folder]]
        # The eval's own folder is never whole, whatever it holds today.
        whole = [folder for folder in whole if not file_kinds.named_like_an_eval(folder.name)]
        patterns.append(f"{literal(str(whole[-1]))}/**" if whole else "/" * ("/" not in path) + literal(path))
    return sorted(set(patterns))


def literal(path: str) -> str:
    return re.sub(r"[*?\[\\]|^[!#]", r"\\\g<0>", path)
