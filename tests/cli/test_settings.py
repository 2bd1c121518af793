import os

import pytest

from tests.support import clean_pair


@pytest.fixture
def project(write):
    labels, detections = clean_pair()

    def with_settings(text):
        write({"gt.json": labels, "dt.json": detections, "pyproject.toml": text})
        return "gt.json", "dt.json"

    return with_settings


def protocols(output):
    return [result["protocol"] for result in output["results"]]


def test_settings_are_defaults_and_the_output_names_those_used(run, project):
    files = project('[tool.mapdiff]\nprotocol = ["voc07", "voc12"]\nper_class = true\n')
    output = run("compare", *files, "--json")
    assert protocols(output) == ["voc07", "voc12"]
    assert output["settings"] == ["--protocol", "voc07", "--protocol", "voc12", "--per-class"]

    output = run("compare", *files, "-p", "coco", "--json")
    assert (protocols(output), output["settings"]) == (["coco"], ["--per-class"])
    for form in ([], ["--markdown"], ["--csv"]):
        assert "From pyproject.toml: --protocol voc07" in run("compare", *files, *form)
    assert "settings" not in run("--no-settings", "compare", *files, "--json")


def test_a_commands_own_table_wins_and_other_commands_keys_are_named(run, project):
    files = project(
        '[tool.mapdiff]\nprotocol = "voc07"\nmarkdown = true\nbaseline = "b.json"\n'
        '[tool.mapdiff.compare]\nprotocol = "voc12"\nmarkdown = false\n'
    )
    assert run("compare", *files).startswith(
        "From pyproject.toml: --protocol voc12 (not for this command: baseline)\n"
    )


def test_paths_are_relative_to_the_file(run, project, tmp_path):
    project('[tool.mapdiff]\nprotocol = "voc12"\nplot = "ap.svg"\n')
    os.mkdir("deeper")
    os.chdir("deeper")
    run("compare", "../gt.json", "../dt.json")
    assert (tmp_path / "ap.svg").is_file()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[tool.mapdiff]\nprotocl = "coco"', "'protocl' is not an option. Nearest: protocol"),
        ('[tool.mapdiff.comapre]\nprotocol = "coco"', "Nearest: compare"),
        ("[tool.mapdiff.check]\nbackends = true", "[tool.mapdiff.check]: 'backends' is not"),
        ('[tool.mapdiff]\nper-class = "no"', "per-class must be true or false"),
        ("[tool.mapdiff]\nresamples = 1.5", "From pyproject.toml: --resamples 1.5"),
        ("[tool.mapdiff]\ncsv = true\nmarkdown = true", "sets both csv and markdown"),
        ("[tool.mapdiff]\nprotocol = coco", "line 2"),
    ],
)
def test_nothing_in_the_table_is_ignored(run, project, text, message):
    assert message in run("compare", *project(text), code=2)


def test_another_tools_file_is_left_alone(run, project):
    files = project('[project]\ndependencies = ["mapdiff"]\n')
    assert "settings" not in run("compare", *files, "-p", "coco", "--json")
