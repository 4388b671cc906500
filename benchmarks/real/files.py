"""A harness's editable files, as text by path."""

from pathlib import Path, PurePosixPath

Files = dict[str, str]


def read(folder: Path, under: str = "agent") -> Files:
    paths = [path for path in sorted((folder / under).rglob("*")) if path.is_file() and "__pycache__" not in path.parts]
    inside = [path for path in paths if path.resolve().is_relative_to(folder.resolve())]
    return {path.relative_to(folder).as_posix(): path.read_text(errors="replace") for path in inside}


def write(folder: Path, files: Files) -> None:
    for name, text in files.items():
        if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
            raise ValueError(f"{name} is outside the harness")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
