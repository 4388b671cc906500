"""A runner and a judge whose commits are plain functions from a task to a reward."""

import random

from ecdysis_bot.budget import Budget, Usage
from ecdysis_bot.config import Config, TasksConfig
from ecdysis_bot.evaluation.baseline import baseline_of
from ecdysis_bot.evaluation.collectors.protocol import Collected
from ecdysis_bot.evaluation.judge import Judge
from ecdysis_bot.evaluation.runner import Runner
from ecdysis_bot.evaluation.seen_runs import seen_runs
from ecdysis_bot.evaluation.store import TrialStore
from ecdysis_bot.evaluation.suite import measure_base
from ecdysis_bot.results.trajectory import Trajectory

DROPPED = object()


class Crash(Exception):
    """The collector leaves nothing."""


class Killed(BaseException):
    """The bot itself dies."""


def ids(count):
    return [f"t{index}" for index in range(count)]


def table(*rewards):
    return dict(zip(ids(len(rewards)), rewards, strict=True)).get


def coins(rates, seed):
    rng, rate = random.Random(seed), table(*rates)
    return lambda task: float(rng.random() < rate(task))


class Rig:
    """The user's side of the Collector protocol. A harness may return a reward, fields of a trajectory, or DROPPED."""

    def __init__(self, count, *, ignores_tasks=False, per_call=1, folder=None, scorer=None, config=None, **harnesses):
        self.tasks, self.harnesses = ids(count), harnesses
        self.ignores_tasks, self.per_call, self.folder, self.scorer = ignores_tasks, per_call, folder, scorer
        required = {"harness": {"editable": ["a"]}, "collector": {"command": "eval"}, "model": {"name": "m"}}
        self.config = Config.model_validate(required | (config or {}))
        self.calls, self.runs, self.steps, self.dies_at_call = [], [], 0, None
        self.restart()

    def restart(self):
        self.budget = Budget(self.config.budget)
        self.store = TrialStore(self.folder)
        self.runner = Runner(self.config, self, self.budget, lambda commit: commit.strip("'"), self.store)
        self.gate = Judge(self.runner, self.scorer)
        return self.store

    def baseline(self, round_id, commit, previous):
        return baseline_of(self.runner, measure_base(self.runner, round_id, commit, previous), self.scorer)

    def evidence(self, round_id, commit):
        return seen_runs(self.runner, measure_base(self.runner, round_id, commit))

    def judge(self, *targets, base="base", candidate="new", round_id="r1"):
        suite = measure_base(self.runner, round_id, base)
        self.steps = 0
        return self.gate.judge(suite, candidate, targets)[0]

    def compare(self, base, candidate, tasks, trials):
        gate = self.config.gate.replace(trials=trials or 1)
        self.config = self.config.replace(tasks=TasksConfig(train=tasks), gate=gate)
        self.restart()
        return self.gate.judge(measure_base(self.runner, "compare", base), candidate, thorough=True)[0]

    def collect(self, calls):
        self.steps += 1
        for call in calls:
            if len(self.calls) == self.dies_at_call:
                self.dies_at_call = None
                raise Killed
            self.calls.append(call)
            try:
                yield Collected(call=call, trajectories=self._run(call))
            except Crash:
                yield Collected(call=call, problem="It crashed: out of cheese")
            except TimeoutError:
                yield Collected(call=call, problem="It timed out", timed_out=True)

    def _run(self, call):
        wanted = set(self.tasks if self.ignores_tasks or call.tasks is None else call.tasks)
        tasks = [task for task in self.tasks if task in wanted] * self.per_call
        self.runs += [(call.commit, task) for task in tasks]
        self.budget.spend(Usage(rollouts=len(tasks)))
        results = [(task, self.harnesses[call.commit.strip("'")](task)) for task in tasks]
        return tuple(
            Trajectory(task_id=task, **(result if isinstance(result, dict) else {"reward": result, "output": "trace"}))
            for task, result in results
            if result is not DROPPED
        )
