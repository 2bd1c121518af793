"""`mapdiff rank` as a paper's table: LaTeX, CSV, and a file of data sets."""

import csv
import io
import json

import pytest

import mapdiff
from tests.ten_objects import LABELS, finding, model


@pytest.fixture
def files(write):
    """`7.json` finds 7 of the 10 objects, which is an AP50 of 0.7 under voc12."""
    write({"gt.json": LABELS} | {f"{n}.json": finding(range(n)) for n in range(1, 11)})


def body(latex):
    return [line for line in latex.splitlines() if "&" in line and not line.startswith("%")]


def test_the_four_yolov8n_runs_give_their_published_figures(run, real_data):
    folder = real_data / "yolov8n500"
    published = {
        c["args"][1]: c["expect"]["AP"] for c in json.loads((folder / "case.json").read_text())
    }
    arguments = ["rank", real_data / "coco500" / "gt.json", *(folder / name for name in published)]
    assert body(run(*arguments, "--latex")) == [
        r"Model & AP \\",
        r"pytorch\_640 & \textbf{33.0} \\",
        r"onnx\_640 & 31.9 \\",
        r"pytorch\_320 & 24.0 \\",
        r"onnx\_320 & 24.1 \\",
    ]
    rows = list(csv.DictReader(io.StringIO(run(*arguments, "--csv"))))[:4]
    assert {f"{r['model']}.json": float(r["AP"]) for r in rows} == pytest.approx(
        published, abs=1e-9
    )


def test_latex_has_runs_directions_and_a_signature_that_gives_the_number(run, files):
    metrics = ["--metric", "AP50,APl", "--metric", "R@0.5", "--metric", "oLRP"]
    latex = run(
        "rank",
        "gt.json",
        "base=6.json",
        "ours=7.json,8.json,9.json",
        "-p",
        "voc12",
        *metrics,
        "--latex",
    )
    # With exact boxes and no false positives, oLRP is the share missed.
    assert body(latex) == [
        r"Model & AP50 & APl & R@0.5 & oLRP $\downarrow$ \\",
        r"base & 60.0 & -- & 60.0 & 40.0 \\",
        r"ours & \textbf{80.0} $\pm$ 10.0 & -- & \textbf{80.0} $\pm$ 10.0 & \textbf{20.0} $\pm$ 10.0 \\",
    ]
    comments = dict(
        line[2:].split(": ", 1) for line in latex.splitlines() if line.startswith(("% P", "% S"))
    )
    assert comments["Protocol"] == f"voc12,mapdiff={mapdiff.__version__}"
    for protocol in comments.values():
        assert mapdiff.evaluate(model(range(6)), protocol).metrics["AP50"] == pytest.approx(0.6)


def test_names_stay_text():
    models = {"[a]_1 & 5%\n$^~#{x}\\input": model(range(5)), "=1+1": model(range(5))}
    board = mapdiff.rank(models, "voc12", resamples=0)
    escaped = r"{[}a{]}\_1 \& 5\% \$\textasciicircum{}\textasciitilde{}\#\{x\}\textbackslash{}input"
    assert body(board.to_latex(decimals=2))[1:] == [
        escaped + r" & \textbf{50.00} \\",
        r"=1+1 & \textbf{50.00} \\",
    ]
    assert board.to_csv().splitlines()[2].startswith("'=1+1,0.5,")


@pytest.mark.parametrize("name", ["+1+1", "-1+1", "@SUM(1)", " =1+1"])
def test_no_name_starts_a_formula_in_a_spreadsheet(name):
    board = mapdiff.rank({name: model(range(5)), "other": model([0])}, "voc12", resamples=0)
    assert board.to_csv().splitlines()[1].startswith(f"'{name},0.5,")


def test_csv_has_a_column_for_each_slice_and_standard_deviation(run, files):
    arguments = ["rank", "gt.json", "3.json", "ours=6.json,8.json", "-p", "voc12", "--by", "light"]
    header, first, second = list(csv.reader(io.StringIO(run(*arguments, "--csv", "--percent"))))[:3]
    assert header == [
        "model",
        "AP50 All",
        "AP50 All sd",
        "AP50 day",
        "AP50 day sd",
        "AP50 night",
        "AP50 night sd",
        "signature",
    ]
    assert first[:-1] == ["3", "30.0", "", "60.0", "", "0.0", ""]
    assert second[:-1] == [
        "ours",
        "70.0",
        "14.1",
        "100.0",
        "0.0",
        "40.0",
        "28.3",
    ]
    assert "70.0 ± 14.1" in run(*arguments, "--percent", "--resamples", 5)


RUNS = """
[datasets]
all = "gt.json"
cats = { gt = "gt.json", only-classes = ["cat"] }

[models]
base = { all = "2.json", cats = "3.json" }
ours = ["runs/{dataset}_a.json", "runs/{dataset}_b.json"]
"""


@pytest.fixture
def run_file(write):
    found = {"all_a": 6, "all_b": 8, "cats_a": 1, "cats_b": 4}
    files = {f"runs/{name}.json": finding(range(n)) for name, n in found.items()}
    files |= {"gt.json": LABELS, "2.json": finding(range(2)), "3.json": finding(range(3))}

    def with_text(text):
        write({f"paper/{name}": content for name, content in (files | {"runs.toml": text}).items()})
        return "paper/runs.toml"

    return with_text


def test_a_file_of_data_sets_gives_a_column_for_each_and_their_mean(run, run_file):
    arguments = ["rank", run_file(RUNS), "-p", "voc12"]
    # Ours has 0.6 and 0.8 on all, and 0.2 and 0.8 on the five cats, so its runs' means are 0.4 and 0.8.
    assert body(run(*arguments, "--latex")) == [
        r" & \multicolumn{3}{c}{AP50} \\",
        r"Model & all & cats & Mean \\",
        r"base & 20.0 & \textbf{60.0} & 40.0 \\",
        r"ours & \textbf{70.0} $\pm$ 14.1 & 50.0 $\pm$ 42.4 & \textbf{60.0} $\pm$ 28.3 \\",
    ]
    output = run(*arguments, "--resamples", 30, "--json")
    assert [(d["name"], d["objects"]) for d in output["datasets"]] == [("all", 10), ("cats", 5)]
    low, high = output["rankings"][0]["models"][0]["interval"]
    assert low < 0.6 < high
    assert "subset: cats: " in run(*arguments, "--resamples", 5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[models]", "[modles]", "Nearest: models"),
        ("only-classes", "only-clases", "Nearest: only_classes"),
        ('["cat"]', '["cta"]', "Data set cats, "),
        ('["cat"]', "3", "only_classes must be text"),
        ('cats = "3.json"', 'cast = "3.json"', "Nearest: cats"),
        (', cats = "3.json"', "", "model base: it has no run on cats"),
        ('"3.json"', '["3.json", "2.json"]', "2 of base"),
        ('"3.json"', "3", "3 is not a path"),
        ("{dataset}_b", "all_b", "each path needs {dataset}"),
        ("_b", "_a", "same file twice"),
        ("_b", "_c", "all_c.json does not exist"),
        ('gt = "gt.json", ', "", "gt, the path of its labels, is missing"),
    ],
)
def test_a_faulty_file_of_data_sets_is_refused(run, run_file, old, new, message):
    assert message in run("rank", run_file(RUNS.replace(old, new)), "--csv", code=2)


def test_the_reading_has_only_the_words_that_hold_for_every_file(run, files, write):
    rows = [f"{n}.jpg,cat,0.9,10,10,30,30" for n in range(4)]
    write({"table.csv": "\n".join(["image,class,score,xmin,ymin,xmax,ymax", *rows])})
    arguments = ["rank", "gt.json", "3.json", "table.csv", "-p", "voc12", "--resamples", 5]
    output = run(*arguments, "--json")
    assert run(*arguments, *output["reading"], "--json") == output
    assert "names" in output["readings"]["table.csv"]
    assert "Read table.csv as: images by name" in run(*arguments)
