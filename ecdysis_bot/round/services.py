"""What a round works with."""

from dataclasses import dataclass

from ecdysis_bot.budget import Budget
from ecdysis_bot.config import Config
from ecdysis_bot.editor.protocol import Editor
from ecdysis_bot.evaluation.judge import Judge
from ecdysis_bot.evaluation.runner import Runner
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
    judge: Judge
    model: Model
    diagnosis_model: Model
    editor_model: Model
    roles: type[Roles]
    editor: Editor
    secrets: Secrets
    budget: Budget
