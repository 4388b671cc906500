"""Failures that a user can act on. Each message names the cause and the fix."""


class EcdysisError(Exception):
    """Something outside the bot went wrong: the collector, the model, git or GitHub."""

    exit_code = 1


class UsageError(EcdysisError):
    """The command line or the config is wrong."""

    exit_code = 2


class Outage(EcdysisError):
    """A service is down or out of quota. What was measured meanwhile does not count as a score."""


class BudgetSpent(EcdysisError):
    """The next spend would pass a budget. The round ends as inconclusive."""


class Paused(EcdysisError):
    """The round cannot go on now, and the next run takes it up."""


class Busy(EcdysisError):
    """Another round is running in this repository. Exiting for that reason is not a failure."""

    exit_code = 0
