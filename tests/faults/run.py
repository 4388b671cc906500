"""The fault run: real git, a real forge, real kills and a really full disk. The model and its errors are scripted."""

import multiprocessing
import os
import re
import signal
import tempfile
import time
from collections import Counter
from contextlib import suppress
from random import Random

from ecdysis_bot.cli import main
from tests.faults.audit import audit, eval_calls
from tests.faults.disk import small_disk
from tests.faults.world import EVAL_FAULTS, Mischief, make_harness
from tests.support.forge.hosted import wait_until
from tests.support.forge.messages import BAD_GATEWAY

KILLS, FULL_DISKS, FORGE_ERRORS, BROKEN_EVALS = 0.3, 0.07, 0.03, 0.35
MOST_RUNS_PER_ROUND = 6


def bot(arguments, environment, output):
    """The command line, forked from a process that has done its imports."""
    os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    descriptor = os.open(output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    main(arguments)


class FaultRun:
    def __init__(self, folder, disk, model, forge, seed):
        self.random, self.tally, self.started = Random(seed), Counter(), set()
        self.folder, self.disk, self.forge, self.seconds = folder, disk, forge, 1
        self.harness = make_harness(disk.path / "harness", model.url)
        self.mischief = model.fallback = Mischief(Random(seed + 1), self.move_base, self.tally)
        (disk.path / "tmp").mkdir()
        self.environment = {**os.environ, "FAULT_RUN_SCORED": str(folder / "scored"), "TMPDIR": str(disk.path / "tmp")}
        self.plan = folder / "plan"
        self.environment["FAULT_RUN_PLAN"] = str(self.plan)
        self.processes, self.disk_fills = multiprocessing.get_context("forkserver"), False
        self.processes.set_forkserver_preload(
            ["tests.faults.run", "ecdysis_bot.round.training", "ecdysis_bot.llm.client"]
        )
        if forge:
            forge.proxy.handle_error = lambda *_: None  # Killed clients hang up.
            forge.host(self.harness.path)
            for method in ("GET", "POST", "PUT", "PATCH", "DELETE"):
                forge.proxy.route(method, ".*", self.forge_error)
            forge.on_push(f'[ -e {forge.bare}/refuse ] && rm {forge.bare}/refuse && echo "Internal error" && exit 1')

    def move_base(self, files):
        if self.forge:
            with suppress(AssertionError):  # The person's push can be the one that the forge refuses.
                self.forge.push("main", files)
        elif not self.disk_fills:
            self.harness.write(files)
            self.harness.git("add", *files)
            self.harness.git("commit", "--message", "Change by hand", "--", *files)

    def forge_error(self, request, _):
        if not self.mischief.active or self.random.random() > FORGE_ERRORS:
            return None
        self.tally["forge errors"] += 1
        match self.random.choice(["before", "after", "push"]):
            case "after":
                self.forge.proxy.forward(request)
            case "push":
                (self.forge.bare / "refuse").touch()
                return None
        return BAD_GATEWAY

    def invoke(self, *flags, fault=None):
        """Whether a round came to its end."""
        arguments = ["-C", str(self.harness.path), "round", "--json", *flags, *["--github"] * bool(self.forge)]
        process = self.processes.Process(target=bot, args=(arguments, self.environment, self.folder / "output"))
        self.disk_fills = fault == "full disks"
        # In one call of the run, so on either side.
        plan = ["none"] * self.random.choice([0, 0, 1, 2, 3]) + [self.random.choice(EVAL_FAULTS)]
        self.plan.write_text(" ".join(plan) if self.mischief.active and self.random.random() < BROKEN_EVALS else "")
        process.start()
        began = time.monotonic()
        process.join(self.random.uniform(0, self.seconds) if fault else None)
        if process.is_alive():
            self.tally[fault] += 1
            if fault == "full disks":
                self.disk.fill()
            else:
                with suppress(ProcessLookupError):
                    self.random.choice([os.kill, os.killpg])(process.pid, signal.SIGKILL)
        process.join()
        self.disk.free()
        output = (self.folder / "output").read_text()
        assert not re.search("^Traceback", output, re.MULTILINE), output
        self.started.update(re.findall(r"^Round (\S+) on .*\n(?:.*\n)*?Review", output, re.MULTILINE))
        self.tally["runs"] += 1
        if waits := re.search(r'"merge_approval".*"number": (\d+)', output):  # A refused push looks like protection.
            self.forge.comment(int(waits[1]), "/ecdysis approve")
        if ended := '"waiting_for": null' in output:
            self.seconds = self.seconds if fault else (self.seconds + time.monotonic() - began) / 2
        return ended

    def play(self, rounds):
        while len(self.harness.git("ls-tree", "ecdysis/history").splitlines() if self.started else ()) < rounds:
            draw = self.random.random()
            fills = self.disk.fillable and draw > 1 - FULL_DISKS
            self.invoke(fault="kills" if draw < KILLS else "full disks" if fills else None)
            assert self.tally["runs"] < MOST_RUNS_PER_ROUND * (len(self.started) + 5), (
                self.folder / "output"
            ).read_text()
        self.mischief.active = False
        for _ in range(3):  # The first may still meet a fault that was set up earlier.
            self.invoke("--resume-only")

    def check(self):
        rounds = self.harness.rounds()
        audit(self.forge.git if self.forge else self.harness.git, rounds, self.started, self.folder / "scored")
        assert self.harness.git("status", "--porcelain") == "" and self.harness.git("fsck", "--no-dangling") == ""
        if self.forge:
            wait_until(lambda: not self.forge.api("GET", "/pulls?state=open"))
            numbers = sorted(record.pull_request.number for record in rounds if record.pull_request)
            latest = self.forge.api("GET", "/issues?state=all&limit=1")
            assert numbers == list(range(1, latest[0]["number"] + 1 if latest else 1)), "a pull request has no round"
        assert not (left := list((self.disk.path / "tmp").iterdir())), f"left behind: {left}"
        self.tally["eval faults"] = sum(fault != "none" for _, fault in eval_calls(self.folder / "scored"))
        return self.tally + Counter(record.status for record in rounds) + Counter(rounds=len(rounds))


def fault_run(folder, model, forge, rounds, seed):
    with small_disk(folder / "disk") as disk:
        run = FaultRun(folder, disk, model, forge, seed)
        run.play(rounds)
        return run.check()
