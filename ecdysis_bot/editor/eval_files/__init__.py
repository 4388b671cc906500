"""Which files are the eval: what the collector's command runs, and the graders and data that it reaches."""

import posixpath
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property

from ecdysis_bot.common.patterns import Patterns
from ecdysis_bot.config import CONFIG_NAME, Config
from ecdysis_bot.editor import file_kinds
from ecdysis_bot.editor.eval_files.literals import without_comments
from ecdysis_bot.editor.eval_files.references import References, modules, path_words
from ecdysis_bot.editor.eval_files.scripts import scripts_run_by
from ecdysis_bot.editor.file_kinds import is_program, is_shell, suffix

_AUTO_LOADED = {"conftest.py", "sitecustomize.py", "usercustomize.py", "pytest.ini", ".npmrc"}
_DATA = file_kinds.DATASETS | file_kinds.SETTINGS | {".parquet", ".pkl", ".db", ".sqlite"}
_FOLLOWED = file_kinds.PROGRAMS | file_kinds.SHELL | {"", ".yaml", ".yml", ".toml"}
"""The kinds of file whose imports and paths are followed."""


class EvalFiles:
    """The eval imports the agent too, so file names and contents have to tell the two apart.

    A pattern in `editable` is wide if it also covers the eval's script, and under it a doubtful file is the eval's.
    Under a narrow pattern, only an obvious grader that the eval uses is the eval's.
    """

    def __init__(self, config: Config, texts: Mapping[str, str], editable: Iterable[str]) -> None:
        """`texts` has every file in the repository, and `editable` those that the patterns match."""
        self._config, self._texts, self._editable = config, texts, set(editable)
        self.references = References(texts)
        self._scripts = scripts_run_by(config.collector.command, texts)
        writers = (path for path in self._editable if self._writes_results(path))
        self.programs = {
            *writers,
            *(script.path for script in self._scripts if script.direct or script.lines is not None),
        }
        self._folded = {path.casefold() for path in self.programs}
        self._used_by = cache(lambda path: self._named_in(path, texts[path]))
        self._is_grader = cache(self._looks_like_a_grader)

    def owns(self, path: str) -> bool:
        """Whether the eval would change with this file, which may be a new one."""
        if path.casefold() in self._folded:
            return True
        if path in self._narrow:
            return (
                self._is_grader(path)
                and path in self._reached
                and path not in self._agent_files
                and bool(self._agent_files)
            )
        if posixpath.basename(path) in _AUTO_LOADED:
            return True
        if path not in self._texts:
            is_beside = self._in_eval_folder(path) and bool(self.references.within(posixpath.dirname(path)))
            return is_beside or path in self._shadowing_paths
        if path in self._reached:
            return self._runs_or_grades(path) or self._is_helper(path)
        return self._is_grader(path) and path not in self._agent_files and not self._in_agent_folder(path)

    def may_hold_answers(self, path: str) -> bool:
        """True for the eval's files, except for libraries that the agent may use too."""
        is_library = is_program(path) and not self._runs_or_grades(path)
        is_evident = path in self._reached or file_kinds.named_like_a_judge(path) or self._in_eval_folder(path)
        return path in self._texts and is_evident and not is_library and self.owns(path)

    @cached_property
    def uncommitted_data(self) -> set[str]:
        """The names of data files that the eval mentions and the repository lacks: linked, downloaded or written."""
        sources = [path for path in self.programs | self._reached if is_program(path) and self.may_hold_answers(path)]
        mentioned = path_words("", self._config.collector.command).union(
            *(path_words(p, self._texts[p]) for p in sources)
        )
        files = {posixpath.basename(name) for name in mentioned if suffix(name) in _DATA and "*" not in name}
        return {name for name in files if not self.references.named(name, "")}

    def _looks_like_a_grader(self, path: str) -> bool:
        """By its own name and text alone."""
        file, text = posixpath.basename(path), self._texts.get(path, "") if is_program(path) else ""
        with_folder = "/".join(path.split("/")[-2:])
        named_as_harness = file_kinds.named_like_a_harness(with_folder) or file_kinds.named_like_a_prompt(path)
        shows_grading = file_kinds.named_like_a_judge(path) or file_kinds.holds_judging_code(path, text)
        if path in self._narrow:
            if path in self._listed or named_as_harness:
                return False
            return file_kinds.named_like_an_eval(path) or (shows_grading and not file_kinds.named_like_a_harness(path))
        if shows_grading:
            return True
        if named_as_harness:
            return file_kinds.named_like_an_eval(file)
        if self._in_eval_folder(path) or file_kinds.named_like_an_eval(path):
            return True
        return not (file_kinds.named_like_a_harness(path) or is_program(path)) and file_kinds.seems_to_judge(path, "")

    def _is_helper(self, path: str) -> bool:
        """Whether a neutrally named file that the eval uses is its own. Code is, only if the agent does not use it."""
        if path in self._narrow or file_kinds.named_like_a_harness(path):
            return False
        if is_program(path):
            return self._agent_is_named and path not in self._agent_files
        # If this is the only editable file that the eval uses, it is the agent.
        return suffix(path) in _DATA and (path not in self._editable or bool(self._agent_entry_points - {path}))

    def _in_eval_folder(self, path: str) -> bool:
        folder = posixpath.dirname(path)
        is_beside_script = folder in self._script_folders and not file_kinds.named_like_a_harness(path)
        return is_beside_script or file_kinds.named_like_an_eval(folder)

    def _in_agent_folder(self, path: str) -> bool:
        folder = posixpath.basename(posixpath.dirname(path))
        return file_kinds.named_like_an_agent(folder) and not file_kinds.named_like_an_eval(path) and "test" not in path

    def _writes_results(self, path: str) -> bool:
        text = self._texts[path]
        is_code = "ECDYSIS_OUTPUT" in text and (is_program(path) or is_shell(path, text))
        return is_code and "ECDYSIS_OUTPUT" in without_comments(path, text)

    @cached_property
    def _script_folders(self) -> set[str]:
        """The folders of the eval's programs, unless the agent lives there too."""
        agents = filter(file_kinds.named_like_an_agent, self._editable - self.programs)
        return set(map(posixpath.dirname, self.programs)) - {*map(posixpath.dirname, agents), "", "src", "app"}

    @cached_property
    def _narrow(self) -> Patterns:
        def is_wide(line: str) -> bool:
            pattern = Patterns([line])
            if "*" not in line and any(line.strip("/") == posixpath.basename(path) for path in self._editable):
                return False
            covers_eval = any(path in pattern for path in (CONFIG_NAME, *self.programs))
            folder = posixpath.basename(pattern.roots()[0])
            is_evals = not suffix(folder) and (file_kinds.named_like_an_eval(folder) or folder in ("test", "tests"))
            return covers_eval or is_evals or folder == "."

        lines = [line for line in self._config.harness.editable if not line.startswith("!") and not is_wide(line)]
        return Patterns([*lines, *self._skills])

    @cached_property
    def _listed(self) -> Patterns:
        """Files that `editable` names one by one, and learned skills."""
        named = {line for line in self._config.harness.editable if "*" not in line and suffix(line)}
        return Patterns([*(line for line in named if not line.startswith("!")), *self._skills])

    @property
    def _skills(self) -> list[str]:
        return [f"/{folder.strip('/')}/"] if (folder := self._config.harness.skills) else []

    @cached_property
    def _start(self) -> set[str]:
        """The scripts that the command runs, and the files that it and its recipes name."""
        lines = "\n".join([self._config.collector.command, *(script.lines or "" for script in self._scripts)])
        # promptfoo finds its config by itself.
        configs = (path for path in self._texts if posixpath.basename(path).startswith("promptfooconfig."))
        return {*self.programs, *(script.path for script in self._scripts), *self._named_in("", lines), *configs}

    @cached_property
    def _reached(self) -> set[str]:
        """What the eval uses other than through the agent."""
        return self._follow(self._start, lambda path: self._runs_or_grades(path) or self._is_helper(path))

    @cached_property
    def _agent_is_named(self) -> bool:
        return any(file_kinds.named_like_an_agent(path) for path in self._agent_entry_points)

    @cached_property
    def _agent_entry_points(self) -> set[str]:
        """The editable files that the eval uses and that do not look like its own."""
        used = self._follow(self._start, self._runs_or_grades) & self._editable
        return {path for path in used if not self._runs_or_grades(path)}

    @cached_property
    def _agent_files(self) -> set[str]:
        """The agent's files that the eval uses, and all that those use."""
        start = {
            path
            for path in self._agent_entry_points
            if path in self._narrow or file_kinds.named_like_a_harness(path) or not self._agent_is_named
        }
        return self._follow(start, lambda path: path in self._editable and not self._is_eval_script(path))

    @cached_property
    def _shadowing_paths(self) -> set[str]:
        """New files that Python would import in place of a module that the eval uses."""
        sources = [path for path in self._reached if suffix(path) == ".py" and self.may_hold_answers(path)]
        return {
            posixpath.normpath(posixpath.join(folder, name + ending))
            for path in sources
            for name in modules(path, self._texts[path])
            for folder in (posixpath.dirname(path), "")
            for ending in (".py", "/__init__.py")
        }

    def _is_eval_script(self, path: str) -> bool:
        run = any(script.path == path for script in self._scripts)
        return path in self.programs or (run and path not in self._narrow and not file_kinds.named_like_a_harness(path))

    def _runs_or_grades(self, path: str) -> bool:
        return self._is_eval_script(path) or self._is_grader(path)

    def _follow(self, start: set[str], enter: Callable[[str], bool]) -> set[str]:
        """`start` and all that it imports or names, looking only into the files that `enter` accepts."""
        found = {path for path in start if path in self._texts}
        waiting, recipes = list(found), {script.path for script in self._scripts if script.lines is not None}
        while waiting:
            path = waiting.pop()
            if path not in recipes and suffix(path) in _FOLLOWED and enter(path):
                waiting += self._used_by(path) - found
                found |= self._used_by(path)
        return found

    def _named_in(self, path: str, text: str) -> set[str]:
        """Naming a folder reaches its data and tests. Other code in it counts only if it is imported."""
        inside = (file for folder in self.references.folders(path, text) for file in self.references.within(folder))
        used = (file for file in inside if not is_program(file) or posixpath.basename(file).startswith("test"))
        return {*self.references.files(path, text), *used}
