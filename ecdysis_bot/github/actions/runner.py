"""The collector and the editor of a round that is coordinated from an Actions job."""

from collections.abc import Iterable
from functools import partial

from ecdysis_bot.budget import Budget
from ecdysis_bot.config import Config
from ecdysis_bot.editor.protocol import Editor
from ecdysis_bot.evaluation.collectors.scheduler import CallScheduler
from ecdysis_bot.github.actions.collector import ActionsCollector
from ecdysis_bot.github.actions.editor import ActionsEditor
from ecdysis_bot.github.actions.jobs import Jobs
from ecdysis_bot.github.actions.runs import Runs
from ecdysis_bot.github.connection import Connection
from ecdysis_bot.github.workflows.generate import workflow_name
from ecdysis_bot.repo.history import History
from ecdysis_bot.repo.remote import Remote, Swap
from ecdysis_bot.repo.repository import Repository
from ecdysis_bot.secrets import Secrets

RECENT_ROUNDS = 20
JOB_REF = "refs/ecdysis/jobs"


def actions_runner(
    connection: Connection,
    repository: Repository,
    history: History,
    config: Config,
    secrets: Secrets,
    budget: Budget,
    base_branch: str,
    base: str,
) -> tuple[ActionsCollector, Editor | None]:
    """`base` is the commit that `config` comes from. The built-in editor runs no code, so it needs no job."""
    width = config.collector.jobs
    jobs = Jobs(Runs(connection, workflow_name("job", repository.folder), base_branch, base, width), config, secrets)
    push = partial(push_for_jobs, connection.remote, repository, history, base)
    collector = ActionsCollector(
        jobs, width, CallScheduler(budget, secrets), partial(known_tasks, repository, history, config), push
    )
    return collector, ActionsEditor(jobs, secrets, repository, push) if config.editor.command else None


def push_for_jobs(remote: Remote, repository: Repository, history: History, base: str, commits: Iterable[str]) -> None:
    """Jobs check commits out from origin. Those that the history does not hold, such as tries, go on one spare ref."""
    pushed = list(filter(None, (base, history.tip())))
    if missing := [c for c in dict.fromkeys(commits) if not any(repository.is_ancestor(c, tip) for tip in pushed)]:
        holder = repository.commit_tree(f"{missing[0]}^{{tree}}", missing, "Commits for the jobs that are running")
        remote.push({JOB_REF: Swap(remote.tips(JOB_REF).get(JOB_REF), holder)})


def known_tasks(repository: Repository, history: History, config: Config, commit: str) -> tuple[str, ...] | None:
    """An earlier round's task ids, unless someone has changed `inputs` since, which may have added tasks."""

    def inputs(commit: str | None) -> str | None:
        return repository.fingerprint(commit, config) if commit and repository.find(commit) else None

    wanted = inputs(commit)
    for record in history.rounds(RECENT_ROUNDS):
        if record.folder != repository.folder or not (baseline := record.baseline):
            continue
        # The bot's own merge changes the harness and not the suite.
        merged_since = not record.landed_unscored and inputs(record.merged) == wanted
        if baseline.inputs == wanted or (merged_since and baseline.inputs == inputs(record.base)):
            return (*baseline.tasks, *baseline.unscored)
    return None
