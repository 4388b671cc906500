"""What a round works with."""

from dataclasses import dataclass

from ecdysis_bot.budget import Budget
from ecdysis_bot.collector.protocol import Collector
from ecdysis_bot.config import Config
from ecdysis_bot.editor.protocol import Editor
from ecdysis_bot.llm.model import Model
from ecdysis_bot.repo.history import History
from ecdysis_bot.repo.linked_files import LinkedFiles
from ecdysis_bot.repo.repository import Repository
from ecdysis_bot.secrets import Secrets
from ecdysis_bot.trials.bench import Bench
from ecdysis_bot.venue import Venue


@dataclass(frozen=True)
class Parts:
    config: Config
    repository: Repository
    history: History
    venue: Venue
    collector: Collector
    links: LinkedFiles
    bench: Bench
    model: Model
    editor: Editor
    secrets: Secrets
    budget: Budget
