"""A harness repository, and what can be done with it."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ecdysis_bot.api.wiring import Wiring
from ecdysis_bot.config import CONFIG_NAME, TasksConfig
from ecdysis_bot.editor.editable import Editable
from ecdysis_bot.errors import Paused, UsageError
from ecdysis_bot.fdcr.spec import Spec
from ecdysis_bot.files import Changes
from ecdysis_bot.gate.verdict import Verdict
from ecdysis_bot.progress import log
from ecdysis_bot.record import Round
from ecdysis_bot.repo.trails import unrecorded_reverts
from ecdysis_bot.results.trajectory import Trajectory

if TYPE_CHECKING:
    from ecdysis_bot.parts import Parts

Tasks = str | Sequence[str]
"""`"train"`, `"test"`, `"all"`, or a list of ids."""


class Project(Wiring):
    """Use it in a `with` block, which is one invocation: one budget, one pool of trials, one set of checkouts."""

    def round(self) -> Round:
        """One round. An unfinished one is taken up instead of starting another."""
        from ecdysis_bot.training import one_round

        return one_round(self._parts_with_model())

    def resume(self) -> Round | None:
        """Take up an unfinished round, if there is one."""
        from ecdysis_bot.training import resume

        return resume(self._parts_with_model())

    def train(self, rounds: int, patience: int | None = None) -> list[Round]:
        return list(self.training(rounds, patience))

    def training(self, rounds: int, patience: int | None = None) -> Iterator[Round]:
        """`train`, yielding each round as it ends."""
        from ecdysis_bot.training import train

        if rounds < 1:
            raise UsageError(f"Training takes at least one round, not {rounds}.")
        return train(self._parts_with_model(), rounds, patience)

    def try_changes(self, changes: Changes, spec: Spec) -> Round:
        """A round whose candidate is given. It is guarded, judged and recorded like any other."""
        from ecdysis_bot.training import try_changes

        return try_changes(self._checked_parts(), changes, spec)

    def compare(self, candidate: str, tasks: Tasks = "train", trials: int | None = None) -> Verdict:
        """The gate's verdict on a ref against the project's base. It changes nothing."""
        commit, ids = self.repository.resolve(candidate), self._ids(tasks)
        may_edit = Editable.at(self.repository, self.base_commit, self.config)
        if others := [path for path in self.repository.changes(self.base_commit, commit) if not may_edit(path)]:
            log.warning(
                "The two also differ outside `editable` (%s). Each side is scored by its own copy of the eval.",
                ", ".join(others[:5]),
            )
        config = self.config.replace(tasks=TasksConfig()) if tasks == "all" else self.config
        while True:
            try:
                return self._bench(config, None).compare(self.base_commit, commit, ids, trials)
            except Paused:
                if not self.links.renew():
                    raise

    def run(self, tasks: Tasks = "all", fail_fast: bool = False) -> Iterator[Trajectory]:
        """The harness at the project's base, once on each task, with no adaptation."""
        from ecdysis_bot.frozen_run import run_tasks

        named = self.config.tasks
        left_out, known = (named.test, ()) if tasks == "train" else ((), (*(named.train or ()), *named.test))
        for run in run_tasks(self.collector, self.base_commit, self._ids(tasks), known=known, one_by_one=fail_fast):
            if run.task_id not in left_out:
                yield run
                if fail_fast and self.failed(run):
                    return

    def failed(self, run: Trajectory) -> bool:
        return not run.skipped and (
            run.reward is None or self.config.collector.pass_mark([run.reward]).fails(run.reward)
        )

    def rollback(self, round_id: str | None = None, reason: str = "") -> Round:
        """Revert a merged round, by default the latest."""
        from ecdysis_bot.rollback import roll_back

        reason = self.scrub(reason)
        with self.venue.exclusive(across_machines=False):
            return roll_back(self.repository, self.history, self.venue, round_id, reason)

    def rounds(self, limit: int | None = None) -> Iterator[Round]:
        """The history, newest first. Reverts by hand show here before a round has recorded them."""
        head = self.repository.find(self._base or "HEAD")
        noticed = {r.id: r for r in unrecorded_reverts(self.repository, self.history, head)} if head else {}
        return (noticed.get(record.id, record) for record in self.history.rounds(limit))

    def _config_commit(self) -> str:
        """`compare` and `run` can measure a commit from before the config."""
        if self._github or self.repository.has_config(self.base_commit) or not self.repository.has_config("HEAD"):
            return self.base_commit
        log.info("%s has no %s, so the one in HEAD is used.", self.base_commit[:7], CONFIG_NAME)
        return self.repository.resolve("HEAD")

    def _ids(self, tasks: Tasks) -> tuple[str, ...] | None:
        named = self.config.tasks
        match tasks:
            case "test" if not named.test:
                raise UsageError(f"There are no test tasks. List them as `test` under [tasks] in {CONFIG_NAME}.")
            case "test":
                return named.test
            case "train":
                return named.train
            case "all":
                return None
            case str():
                raise UsageError(f'The tasks must be "train", "test", "all" or a list of ids, not "{tasks}".')
        if not tasks:
            raise UsageError("The list of tasks is empty.")
        return tuple(dict.fromkeys(tasks))

    def _checked_parts(self) -> "Parts":
        if not self._github and not self.repository.has_config(base := self.venue.head()):
            raise self.repository.missing_config(f"commit {base[:7]}")  # A round never borrows HEAD's.
        parts, on_disk = self.parts, self._folder / CONFIG_NAME
        if not self._github and self.repository.is_modified(on_disk):
            log.warning("%s has uncommitted changes. The committed version is the one in force.", CONFIG_NAME)
        return parts

    def _parts_with_model(self) -> "Parts":
        parts = self._checked_parts()
        self.model.require_settings()
        return parts
