"""What a collector may leave in its output folder, and the limits."""

import os
import zipfile

import pytest

from ecdysis_bot.common.errors import EcdysisError
from ecdysis_bot.results.problems import MAX_FILE_BYTES, MAX_FOLDER_DEPTH, MAX_NESTING, MAX_RECORD_BYTES

LINE = '{"task_id": "a", "reward": 1}\n'


def test_only_results_are_read(tmp_path, write, rewards):
    write(LINE, "out/one.jsonl")
    write(LINE.replace('"a"', '"b"'), "out/shard/two.jsonl")
    write(LINE, "out/echo.log")
    write('{"task_id": "a", "event": "start", "error": null}\n' * 2, "out/events.jsonl")
    write({"simulations": 2, "eval": "nightly", "status": "ok"}, "out/summary.json")
    write('{"half": ', "out/state.json")
    write(b"\x89PNG\xff\x00", "out/plot.png")
    write("<html>", "out/report.html")
    write("", "out/empty.jsonl")
    (tmp_path / "out/link.jsonl").symlink_to(write(LINE, "elsewhere/secret.jsonl"))
    (tmp_path / "out/linked").symlink_to(tmp_path / "elsewhere")
    os.mkfifo(tmp_path / "out/pipe.jsonl")
    assert rewards(tmp_path / "out") == [("a", 1), ("b", 1)]


@pytest.mark.parametrize(
    ("name", "content"), [("b.jsonl", LINE[:20]), ("b.txt", LINE + LINE[:20]), ("b.eval", "PK\3\4")]
)
def test_damaged_results_beside_good_ones_are_an_error(tmp_path, write, rewards, name, content):
    write(LINE, "a.jsonl")
    write(content, name)
    with pytest.raises(EcdysisError, match=f"{name}.*cut off"):
        rewards(tmp_path)


def test_one_run_in_two_formats_is_not_counted_twice(tmp_path, write, rewards):
    write(LINE, "run.jsonl")
    write("task_id,reward\na,1\n", "run.csv")
    with pytest.raises(EcdysisError, match=r"both run\.csv and run\.jsonl"):
        rewards(tmp_path)


def test_nesting_is_read_up_to_the_limit_and_refused_far_past_it(write, rewards):
    def nested(depth):
        return write(LINE + f'{{"task_id": "b", "reward": 0, "input": {"[" * depth}{"]" * depth}}}')

    assert len(rewards(nested(MAX_NESTING - 1))) == 2
    with pytest.raises(EcdysisError, match=r"line 2.*nested"):
        rewards(nested(1_000_000))
    with pytest.raises(EcdysisError, match="nested"):
        rewards(write("<testsuite>" * (MAX_NESTING + 1)))


def test_a_huge_file_and_a_deep_folder_are_refused(tmp_path, write, rewards):
    path = write(LINE, "huge/run.jsonl")
    os.truncate(path, MAX_FILE_BYTES + 1)
    with pytest.raises(EcdysisError, match="over the limit of 4,096 MiB"):
        rewards(path.parent)
    path.unlink()
    write(LINE, "d/" * (MAX_FOLDER_DEPTH + 1) + "run.jsonl")
    with pytest.raises(EcdysisError, match="folders more than"):
        rewards(tmp_path)


@pytest.mark.parametrize(("claimed", "message"), [(MAX_RECORD_BYTES + 1, "unpacked size"), (10, "damaged")])
def test_an_archive_is_never_unpacked_past_its_limit_or_its_claim(tmp_path, rewards, claimed, message):
    with zipfile.ZipFile(tmp_path / "log.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", " " * 100_000)
        archive.getinfo("header.json").file_size = claimed
    with pytest.raises(EcdysisError, match=message):
        rewards(tmp_path)


def test_xml_entities_are_refused(write, rewards):
    with pytest.raises(EcdysisError, match="entities"):
        rewards(write('<!DOCTYPE a [<!ENTITY x "y">]><testsuite><testcase name="&x;"/></testsuite>'))
