"""No verb replaces an input, or a file that it did not write, and nothing is half written."""

import pytest

from mapdiff import InputError, demo_files
from mapdiff.io.writing import RECORD_NAME, check_writable, update_file, write_file, write_files


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_verb_replaces_its_own_files_even_after_the_folder_has_moved(tmp_path):
    write_files(tmp_path / "old", {"a.csv": "1", "plots/b.png": iter([b"2", b"3"])}, by="report")
    folder = (tmp_path / "old").rename(tmp_path / "new")
    write_files(folder, {"a.csv": "4", "plots/b.png": b"5"}, by="report")
    assert [(folder / name).read_text() for name in ("a.csv", "plots/b.png")] == ["4", "5"]


@pytest.mark.parametrize("origin", ["the user", "an edit", "another verb", "a link"])
def test_a_file_of_another_origin_stops_all_writing(tmp_path, origin):
    theirs = tmp_path / "classes.csv"
    if origin in ("an edit", "another verb"):
        write_file(theirs, "old", by="report" if origin == "an edit" else "matches")
    if origin == "a link":
        theirs.symlink_to(tmp_path / "elsewhere.csv")
    if origin != "another verb":
        theirs.write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"already has classes\.csv.*0\.1\.0"):
        write_files(tmp_path, {"index.html": "page", "classes.csv": "new"}, by="report")
    assert contents(tmp_path) == before


def test_an_input_is_kept_even_if_the_verb_wrote_it(tmp_path):
    write_file(tmp_path / "gt.json", "old")
    (tmp_path / "link.json").symlink_to(tmp_path / "gt.json")
    inputs = [None, [], "missing", tmp_path / "link.json"]
    with pytest.raises(InputError, match="is an input"):
        write_file(tmp_path / "gt.json", "new", inputs=inputs)
    with pytest.raises(InputError, match="is an input"):
        check_writable(tmp_path / "gt.json", inputs=inputs)
    assert (tmp_path / "gt.json").read_text() == "old"


@pytest.mark.parametrize("before", ["", "same"])
def test_a_file_is_replaced_where_nothing_is_lost(tmp_path, before):
    (tmp_path / "out").write_text(before)
    write_file(tmp_path / "out", "same")
    assert (tmp_path / "out").read_text() == "same"


def test_a_failure_on_the_way_leaves_the_old_files(tmp_path):
    def interrupted():
        yield b"half"
        raise KeyboardInterrupt

    write_files(tmp_path, {"a": "1", "b": "2"})
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        write_files(tmp_path, {"a": "3", "b": interrupted()})
    (tmp_path / "c").mkdir()
    with pytest.raises(InputError, match="it is a folder"):
        write_files(tmp_path, {"a": "3", "c": "4"})
    assert contents(tmp_path) == before


def test_a_file_that_names_itself_needs_no_record(tmp_path):
    update_file(tmp_path / "baseline.json", "1")
    update_file(tmp_path / "baseline.json", "2")
    assert contents(tmp_path) == {"baseline.json": b"2"}
    assert not (tmp_path / RECORD_NAME).exists()


@pytest.mark.parametrize(
    ("verb", "option", "target", "theirs"),
    [
        ("report", "--out", ".", "classes.csv"),
        ("convert", "--out", ".", "dt.json"),
        ("compare", "--plot", "plot.svg", "plot.svg"),
    ],
)
def test_the_verbs_keep_the_users_file(run, tmp_path, verb, option, target, theirs):
    (tmp_path / theirs).write_text("mine")
    output = run(verb, *demo_files(), option, tmp_path / target, code=2)
    assert f"already has {theirs}" in output
    assert contents(tmp_path) == {theirs: b"mine"}
