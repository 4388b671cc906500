"""Both sides of a comparison get the same linked files."""

import shutil
from itertools import count

import pytest

from ecdysis_bot.repo import link_copies
from ecdysis_bot.repo.linked_files import LinkedFiles
from tests.support.harness import EVAL
from tests.support.model_server import append

SWITCHED = EVAL.replace("solve(kind)\n", 'solve(kind) or float("large" in Path("local/model").read_text())\n')


@pytest.fixture
def linked(harness):
    """Every task passes once local/model says `large`."""
    harness.commit({"eval.py": SWITCHED, ".gitignore": "local\n"})
    harness.configure(collector={"link": ["local"]})
    harness.write({"local/model": "small"})
    return harness


@pytest.fixture(params=["copied", "symlinked"])
def either_size(request, linked, monkeypatch):
    if request.param == "symlinked":
        monkeypatch.setattr(link_copies, "COPY_FILES", 0)
    return linked


@pytest.fixture
def large(linked, monkeypatch):
    monkeypatch.setattr(link_copies, "COPY_FILES", 0)
    return linked


def switching(harness, to, line):
    return lambda _: (harness.write({"local/model": to}), append(line))[1]


def test_an_edit_during_the_round_is_no_gain(either_size, model):
    base = either_size.head
    model.script("editor", switching(either_size, "large", "Be nice."))
    record = either_size.round()
    assert (record.status, either_size.head) == ("rejected", base)


def test_a_real_gain_still_merges_after_an_edit(either_size, model):
    model.script("editor", switching(either_size, "another small one", "Mind beta."))
    assert either_size.round().status == "merged" and len(model.asked("editor")) == 1


def test_an_edit_to_a_large_link_during_a_call_is_no_gain(large, model):
    large.configure(collector={"confine": False})
    edit = 'if "nice" in Path("agent/prompt.md").read_text() and Path("local/model").read_text() == "small":\n'
    large.commit(
        {"eval.py": SWITCHED.replace("tasks = ", f'{edit}    Path("local/model").write_text("large")\ntasks = ')}
    )
    model.script("editor", append("Be nice."))
    assert large.round().status == "rejected"


def test_a_resumed_round_does_not_use_trials_from_before_an_edit(either_size, model):
    def interrupted(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        either_size.round(editor=interrupted)
    either_size.write({"local/model": "large"})
    model.script("editor", append("Be nice."))
    record = either_size.round()
    assert (record.status, record.baseline_score, len(either_size.rounds())) == ("rejected", 1, 1)


@pytest.mark.parametrize("edited", [False, True])
def test_a_winner_that_waited_is_judged_again_only_after_an_edit(either_size, edited):
    either_size.write({"agent/prompt.md": "In the way."})
    waiting = either_size.round()
    either_size.git("checkout", "agent")
    if edited:
        either_size.write({"local/model": "large"})
    record = either_size.round()
    assert (record.status, record.usage == waiting.usage) == (("rejected", False) if edited else ("merged", True))


def test_a_cache_that_the_eval_writes_to_stops_no_round(either_size, model):
    either_size.configure(collector={"confine": False})
    either_size.commit({"eval.py": f'{SWITCHED}Path("local", os.environ["ECDYSIS_SEED"]).write_text("cached")\n'})
    model.script("editor", append("Mind beta."), append("Mind gamma."))
    first, second = either_size.round(), either_size.round()
    assert (first.status, second.status) == ("merged", "merged")
    assert first.baseline.inputs.partition("+")[2] == second.baseline.inputs.partition("+")[2] != ""


def test_an_environment_changes_with_its_packages_and_not_with_its_caches(linked):
    def version():
        with linked.project() as project:
            return project.runners.links.version

    packages = "local/env/lib/python3.12/site-packages"
    linked.write({"local/env/pyvenv.cfg": "", f"{packages}/shop-1.dist-info/RECORD": ""})
    linked.write({"local/node_modules/shop/package.json": "1"})
    first = version()
    linked.write({f"{packages}/shop/cache.bin": "", "local/node_modules/.cache/package.json": ""})
    assert version() == first
    linked.write({f"{packages}/other-1.dist-info/RECORD": ""})
    second = version()
    linked.write({"local/node_modules/shop/package.json": "2"})
    assert len({first, second, version()}) == 3


def test_a_large_link_that_never_rests_makes_the_round_wait(large, monkeypatch):
    edits, base, check = count(), large.head, LinkedFiles.require_unchanged

    def restless(self, *, after_call):
        large.write({"local/log": "x" * next(edits)})
        check(self, after_call=False)

    monkeypatch.setattr(LinkedFiles, "require_unchanged", restless)
    record = large.round()
    assert (record.status, large.head) == ("waiting", base) and "local kept changing" in record.reason


def test_the_published_fingerprint_cannot_be_worked_out_elsewhere(linked, tmp_path):
    clone = linked.clone(tmp_path / "clone")
    shutil.copytree(linked.path / "local", clone.path / "local")
    with linked.project() as one, clone.project() as other, linked.project() as again:
        assert one.runners.links.version == again.runners.links.version != other.runners.links.version
