"""Which files are the eval: what the collector's command runs, and the graders and data that it reaches."""

import posixpath
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property

from ecdysis_bot.common.patterns import Patterns
from ecdysis_bot.config import CONFIG_NAME, Config
from ecdysis_bot.editor import file_kinds
from ecdysis_bot.editor.commands import is_shell, steps
from ecdysis_bot.editor.literals import PROGRAMS, is_program, without_comments
from ecdysis_bot.editor.references import References, modules, names

_LOADED_UNASKED = {"conftest.py", "sitecustomize.py", "usercustomize.py", "pytest.ini", ".npmrc"}
_DATA = file_kinds.DATASETS | file_kinds.SETTINGS | {".parquet", ".pkl", ".db", ".sqlite"}
_NAMING = PROGRAMS | file_kinds.SHELL | {"", ".yaml", ".yml", ".toml"}
"""The kinds of file that lead to others."""


class Evaluator:
    """The eval imports the agent too, so names and contents have to tell the two apart.

    A pattern in `editable` is wide if it also covers the eval's program, and then doubt goes to the eval's side.
    Under a narrow one the user has chosen, and only a plain grader that the eval itself uses is left out.
    """

    def __init__(self, config: Config, texts: Mapping[str, str], editable: Iterable[str]) -> None:
        """`texts` has every file in the repository, and `editable` those that the patterns match."""
        self._config, self._texts, self._editable = config, texts, set(editable)
        self.references = References(texts)
        self._steps = steps(config.collector.command, texts)
        writers = (path for path in self._editable if self._writes_results(path))
        self.programs = {*writers, *(step.path for step in self._steps if step.direct or step.lines is not None)}
        self._folded = {path.casefold() for path in self.programs}
        self._outgoing: dict[str, set[str]] = {}
        self._judges = cache(self._looks_like_a_judge)

    def owns(self, path: str) -> bool:
        """Whether the eval would change with this file, which may be a new one."""
        if path.casefold() in self._folded:
            return True
        if path in self._narrow:
            return self._judges(path) and path in self._reached and path not in self._agents and bool(self._agents)
        if posixpath.basename(path) in _LOADED_UNASKED:
            return True
        if path not in self._texts:
            is_beside = self._in_eval_folder(path) and bool(self.references.within(posixpath.dirname(path)))
            return is_beside or path in self._shadows
        if path in self._reached:
            return self._is_run(path) or self._judges(path) or self._helps(path)
        return self._judges(path) and path not in self._agents and not self._in_agent_folder(path)

    def may_hold_answers(self, path: str) -> bool:
        """The eval's files, less plain libraries that the agent may share."""
        is_library = is_program(path) and not (self._is_run(path) or self._judges(path))
        is_evident = path in self._reached or file_kinds.named_like_a_judge(path) or self._in_eval_folder(path)
        return path in self._texts and is_evident and not is_library and self.owns(path)

    @cached_property
    def uncommitted_data(self) -> set[str]:
        """The names of data files that the eval mentions and the repository lacks: linked, downloaded or written."""
        sources = [path for path in self.programs | self._reached if is_program(path) and self.may_hold_answers(path)]
        mentioned = names("", self._config.collector.command).union(*(names(p, self._texts[p]) for p in sources))
        files = {posixpath.basename(name) for name in mentioned if file_kinds.suffix(name) in _DATA and "*" not in name}
        return {name for name in files if not self.references.named(name, "")}

    def _looks_like_a_judge(self, path: str) -> bool:
        """By its own name and text, for a file that the eval may use."""
        file, text = posixpath.basename(path), self._texts.get(path, "") if is_program(path) else ""
        is_named = file_kinds.named_like_a_harness("/".join(path.split("/")[-2:])) or file_kinds.named_like_a_prompt(
            path
        )
        if path in self._narrow:
            if path in self._chosen or is_named:
                return False
            if file_kinds.named_like_an_eval(path):
                return True
            signs = file_kinds.named_like_a_judge(path) or file_kinds.holds_judging_code(path, text)
            return signs and not file_kinds.named_like_a_harness(path)
        if file_kinds.named_like_a_judge(path) or file_kinds.holds_judging_code(path, text):
            return True
        if is_named:
            return file_kinds.named_like_an_eval(file)
        if self._in_eval_folder(path) or file_kinds.named_like_an_eval(path):
            return True
        return not (file_kinds.named_like_a_harness(path) or is_program(path)) and file_kinds.seems_to_judge(path, "")

    def _helps(self, path: str) -> bool:
        """A file with a neutral name that the eval uses is its data, or its code if the agent is plainly elsewhere."""
        if path in self._narrow or file_kinds.named_like_a_harness(path):
            return False
        if is_program(path):
            return self._agent_is_named and path not in self._agents
        # Where nothing else could be the agent, it is this file.
        return file_kinds.suffix(path) in _DATA and (path not in self._editable or bool(self._entrances - {path}))

    def _in_eval_folder(self, path: str) -> bool:
        folder = posixpath.dirname(path)
        return file_kinds.named_like_an_eval(folder) or (
            folder in self._homes and not file_kinds.named_like_a_harness(path)
        )

    def _in_agent_folder(self, path: str) -> bool:
        folder = posixpath.basename(posixpath.dirname(path))
        return file_kinds.named_like_an_agent(folder) and not file_kinds.named_like_an_eval(path) and "test" not in path

    def _writes_results(self, path: str) -> bool:
        text = self._texts[path]
        is_code = "ECDYSIS_OUTPUT" in text and (is_program(path) or is_shell(path, text))
        return is_code and "ECDYSIS_OUTPUT" in without_comments(path, text)

    @cached_property
    def _homes(self) -> set[str]:
        """The folders of the eval's programs, unless the agent lives there too."""
        shared = {
            posixpath.dirname(path) for path in self._editable - self.programs if file_kinds.named_like_an_agent(path)
        }
        return {posixpath.dirname(path) for path in self.programs} - shared - {"", "src", "app"}

    @cached_property
    def _narrow(self) -> Patterns:
        def is_wide(line: str) -> bool:
            pattern = Patterns([line])
            if "*" not in line and any(line.strip("/") == posixpath.basename(path) for path in self._editable):
                return False
            covers_eval = any(path in pattern for path in (CONFIG_NAME, *self.programs))
            folder = posixpath.basename(pattern.roots()[0])
            is_evals = not file_kinds.suffix(folder) and (
                file_kinds.named_like_an_eval(folder) or folder in ("test", "tests")
            )
            return covers_eval or is_evals or folder == "."

        harness = self._config.harness
        lines = [line for line in harness.editable if not line.startswith("!") and not is_wide(line)]
        return Patterns([*lines, *self._skills])

    @cached_property
    def _chosen(self) -> Patterns:
        """Files that `editable` names one by one, and learned skills."""
        named = {line for line in self._config.harness.editable if "*" not in line and file_kinds.suffix(line)}
        return Patterns([*(line for line in named if not line.startswith("!")), *self._skills])

    @property
    def _skills(self) -> list[str]:
        return [f"/{folder.strip('/')}/"] if (folder := self._config.harness.skills) else []

    @cached_property
    def _start(self) -> set[str]:
        """The scripts that the command runs, and the files that it and its recipes name."""
        lines = "\n".join([self._config.collector.command, *(step.lines or "" for step in self._steps)])
        # promptfoo finds its config by itself.
        configs = (path for path in self._texts if posixpath.basename(path).startswith("promptfooconfig."))
        return {*self.programs, *(step.path for step in self._steps), *self._named_in("", lines), *configs}

    @cached_property
    def _surely_reached(self) -> set[str]:
        return self._follow(self._start, lambda path: self._is_run(path) or self._judges(path))

    @cached_property
    def _reached(self) -> set[str]:
        """What the eval uses other than through the agent."""
        return self._follow(self._start, lambda path: self._is_run(path) or self._judges(path) or self._helps(path))

    @cached_property
    def _agent_is_named(self) -> bool:
        return any(file_kinds.named_like_an_agent(path) for path in self._entrances)

    @cached_property
    def _entrances(self) -> set[str]:
        """The editable files that the eval uses and that do not look like its own."""
        return {
            path for path in self._surely_reached & self._editable if not (self._is_run(path) or self._judges(path))
        }

    @cached_property
    def _agents(self) -> set[str]:
        """The agent's files that the eval uses, and all that those use."""
        start = {
            path
            for path in self._entrances
            if path in self._narrow or file_kinds.named_like_a_harness(path) or not self._agent_is_named
        }
        return self._follow(start, lambda path: path in self._editable and not self._is_run(path))

    @cached_property
    def _shadows(self) -> set[str]:
        """New files that Python would import in place of a module that the eval uses."""
        sources = [path for path in self._reached if file_kinds.suffix(path) == ".py" and self.may_hold_answers(path)]
        return {
            posixpath.normpath(posixpath.join(folder, name + ending))
            for path in sources
            for name in modules(path, self._texts[path])
            for folder in (posixpath.dirname(path), "")
            for ending in (".py", "/__init__.py")
        }

    def _is_run(self, path: str) -> bool:
        run = any(step.path == path for step in self._steps)
        return path in self.programs or (run and path not in self._narrow and not file_kinds.named_like_a_harness(path))

    def _follow(self, start: set[str], enter: Callable[[str], bool]) -> set[str]:
        found = {path for path in start if path in self._texts}
        waiting, recipes = list(found), {step.path for step in self._steps if step.lines is not None}
        while waiting:
            path = waiting.pop()
            if path not in recipes and file_kinds.suffix(path) in _NAMING and enter(path):
                if path not in self._outgoing:
                    self._outgoing[path] = self._named_in(path, self._texts[path])
                waiting += self._outgoing[path] - found
                found |= self._outgoing[path]
        return found

    def _named_in(self, path: str, text: str) -> set[str]:
        """A folder stands for its data and tests, since other code in it has to be imported to matter."""
        inside = (file for folder in self.references.folders(path, text) for file in self.references.within(folder))
        used = (file for file in inside if not is_program(file) or posixpath.basename(file).startswith("test"))
        return {*self.references.files(path, text), *used}
