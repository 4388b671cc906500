"""What a round works with."""

from dataclasses import dataclass

from ecdysis_bot.budget import Budget
from ecdysis_bot.config import Config
from ecdysis_bot.editor.protocol import Editor
from ecdysis_bot.evaluation.check import Check
from ecdysis_bot.evaluation.runner import Runner
from ecdysis_bot.evaluation.scorer import Scorer
from ecdysis_bot.evaluation.screener import Screener
from ecdysis_bot.llm.model import Model
from ecdysis_bot.repo.backend import Backend
from ecdysis_bot.repo.history import History
from ecdysis_bot.repo.linked_files import LinkedFiles
from ecdysis_bot.repo.repository import Repository
from ecdysis_bot.reviewer.roles import Roles
from ecdysis_bot.secrets import Secrets


@dataclass(frozen=True)
class Services:
    config: Config
    repository: Repository
    history: History
    backend: Backend
    links: LinkedFiles
    runner: Runner
    screener: Screener
    scorer: Scorer | None
    focus: str
    """Given for this invocation, in place of the config's."""
    check: Check
    model: Model
    diagnosis_model: Model
    editor_model: Model
    roles: type[Roles]
    editor: Editor
    editors_at_once: int
    secrets: Secrets
    budget: Budget
