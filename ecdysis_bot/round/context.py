"""What the steps of one round share."""

from dataclasses import dataclass, field

from ecdysis_bot.record.round import Round
from ecdysis_bot.round.checkpoint import Checkpoint
from ecdysis_bot.round.evidence import Evidence, gather_evidence
from ecdysis_bot.round.services import Services


@dataclass
class RoundContext:
    services: Services
    checkpoint: Checkpoint
    more_rounds: bool
    """Whether this invocation goes on after the round, so that a small gain can wait for more."""
    _evidence: dict[str, Evidence] = field(default_factory=dict)

    def measure(self, record: Round) -> Evidence:
        """Runs the eval on the record's base, unless an earlier step did."""
        if record.base not in self._evidence:
            self._evidence = {record.base: gather_evidence(self.services, record)}
        return self._evidence[record.base].diagnosed(record)
