import shutil

import pytest

from ecdysis_bot.common.errors import EcdysisError, UsageError
from ecdysis_bot.repo.link_copies import COPY_FILES
from tests.support.programs import require
from tests.support.workplace import PASS, Workplace, write


def git_folder(place):
    files = (path for path in (place.path / ".git").rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files}


def test_the_commit_runs_and_the_users_repository_is_left_alone(place, tmp_path):
    place.git("tag", "-a", "v1", "-m", "One")
    write(place.path, {"agent/prompt.txt": "uncommitted", ".git/hooks/post-checkout": f"touch {tmp_path}/hooked"})
    (place.path / ".git/hooks/post-checkout").chmod(0o755)
    before = git_folder(place)
    assert place.outputs("git describe --dirty; git status --short; cat agent/prompt.txt") == ["v1 old"]
    assert git_folder(place) == before
    assert not (tmp_path / "hooked").exists()


def test_setup_runs_once_and_each_call_starts_clean(either, tmp_path):
    either.commit({".gitignore": "*.log\ncache/"})
    look = "ls -A . cache agent $ECDYSIS_OUTPUT/ | grep -v results; cat answers.txt cache/made; git status --short"
    litter = (
        "echo 1 | tee a.log cache/new $ECDYSIS_OUTPUT/x.log answers.txt; git add answers.txt; rm -r agent;"
        "mkdir -p locked/in; chmod 500 locked"
    )
    setup = f"mkdir cache; echo made > cache/made; echo ran >> {tmp_path}/setups"
    first, *later = either.outputs(f"{look}; ({litter}) > /dev/null", ["HEAD"] * 3, setup=setup)
    assert first.endswith("prompt.txt  cache: made 42made")
    assert later == [first, first]
    assert (tmp_path / "setups").read_text() == "ran\n"


def test_setup_runs_again_when_a_call_changed_what_it_made(place):
    assert place.outputs("cat db; echo used >> db", ["HEAD"] * 2, setup="echo fresh > db") == ["fresh"] * 2


def test_commits_with_the_same_inputs_share_a_checkout(place):
    place.commit({"README": "outside the inputs"})
    place.commit({"agent/prompt.txt": "new"})
    first, second, third = place.outputs("pwd", ["HEAD~2", "HEAD~", "HEAD"], inputs=["agent/**"])
    assert first == second != third


def test_old_candidates_make_room_and_the_base_stays(place, tmp_path):
    base = place.git("rev-parse", "HEAD")
    refs = [ref for n in range(4) for ref in (base, place.commit({"agent/prompt.txt": str(n)}))]
    assert len(set(place.outputs("pwd", refs, setup=f"cat agent/prompt.txt >> {tmp_path}/setups"))) == 3
    assert (tmp_path / "setups").read_text() == "old0123"


def test_a_checkout_swapped_for_a_link_is_not_cleaned(place, tmp_path):
    write(tmp_path, {"precious/file": ""})
    swap = f'{PASS}; here=$(dirname "$PWD"); mv "$here" "$here-moved"; ln -s {tmp_path}/precious "$here"'
    with place.collector(swap) as collector, pytest.raises(EcdysisError, match="with a link"):
        list(collector.collect([place.call()] * 2))
    assert (tmp_path / "precious/file").exists()


def test_links_arrive_and_their_originals_are_safe(either):
    either.commit({"data/README": "committed "})
    originals = {"settings.local": "a ", "data/README": "changed ", "data/rows": "b ", "one.db": "c "}
    write(either.path, originals | {f"big/{n}": "d" for n in range(COPY_FILES + 1)})
    command = "cat settings.local data/* one.db big/7; echo x > settings.local; rm -r data one.db big"
    link = ["settings.local", "data/", "*.db", "big"]
    assert either.outputs(command, ["HEAD"] * 2, link=link) == ["a committed b c d"] * 2
    assert {name: (either.path / name).read_text() for name in originals} == originals
    assert len(list((either.path / "big").iterdir())) == COPY_FILES + 1


@pytest.mark.parametrize(("name", "message"), [(".env", "does not exist"), ("../home", "not a file of the work tree")])
def test_a_bad_link_is_explained(place, name, message):
    with pytest.raises(UsageError, match=message):
        place.collect(PASS, link=[name])


def test_commands_run_in_the_harness_folder(place):
    place.commit({"sub földer/agent/prompt.txt": "inner "})
    write(place.path, {"sub földer/extra": "linked ", "shared": "above"})
    inner = Workplace(place.path / "sub földer")
    assert inner.outputs("cat agent/prompt.txt extra ../shared", link=["extra", "../shared"]) == ["inner linked above"]


def test_nested_submodules_are_at_their_pinned_commits(place, tmp_path):
    deep = Workplace.create(tmp_path / "deep", {"file": "deep"})
    library = Workplace.create(tmp_path / "library", {"file": "pinned "})
    for parent, child, path in ((library, deep, "deep"), (place, library, "third party")):
        parent.git("submodule", "add", "--quiet", child.path, path)
        parent.commit({})
    place.git("submodule", "update", "--quiet", "--init", "--recursive")
    Workplace(place.path / "third party").commit({"file": "moved on "})
    place.git("worktree", "add", "--quiet", tmp_path / "second")
    for each in (place, Workplace(tmp_path / "second")):
        assert each.outputs("git status --short; cd third*; cat file deep/file") == ["pinned deep"]


def test_git_lfs_files_have_their_content_even_if_not_yet_downloaded(place, tmp_path):
    require("git-lfs")
    place.git("lfs", "install", "--skip-repo")
    place.commit({".gitattributes": "*.bin filter=lfs -text\n", "tasks.bin": "large"})
    assert place.git("show", "HEAD:tasks.bin").startswith("version ")
    place.git("-c", "lfs.fetchexclude=*", "clone", "--quiet", place.path.as_uri(), tmp_path / "clone")
    clone = Workplace(tmp_path / "clone")
    assert (clone.path / "tasks.bin").read_text().startswith("version ")
    shutil.rmtree(clone.path / ".git/hooks")
    config = (clone.path / ".git/config").read_text()
    assert clone.outputs("cat tasks.bin") == ["large"]
    assert not (clone.path / ".git/hooks").exists()
    assert (clone.path / ".git/config").read_text() == config


@pytest.mark.parametrize(
    ("options", "commits"),
    [(["--depth=1"], 1), (["--filter=blob:none", "--sparse"], 2), (["--config=core.autocrlf=true"], 2)],
)
def test_every_kind_of_clone_gives_the_whole_commit(place, tmp_path, options, commits):
    place.commit({"agent/prompt.txt": "two\nlines\n"})
    place.git("config", "uploadpack.allowFilter", "true")
    place.git("clone", "--quiet", *options, place.path.as_uri(), tmp_path / "clone")
    command = "cat agent/prompt.txt; git status --short; git rev-list --count HEAD"
    assert Workplace(tmp_path / "clone").outputs(command) == [f"two lines {commits}"]


def test_sha256_repositories_work(place, tmp_path):
    other = Workplace.create(tmp_path / "other", {"file": ""}, "--object-format=sha256")
    assert other.outputs("git rev-parse HEAD^{commit}") == [other.git("rev-parse", "HEAD")]


def test_a_temporary_folder_inside_the_repository_is_not_used(place, monkeypatch):
    (place.path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(place.path / "tmp"))
    monkeypatch.setattr("tempfile.tempdir", None)
    (output,) = place.outputs('pwd; test -w "$TMPDIR" && echo writable')
    assert output.endswith("/checkout writable")
    assert str(place.path) not in output
