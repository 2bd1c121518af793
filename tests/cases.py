"""Runs the folders under `fixtures/` that hold a `case.json`, in this process.

A case gives the `args` of `mapdiff compare`, and its `kind` says what must happen:

same    Exit 0 with the metrics in `expect`, and those in `per_class` where given.
note    The same, and a finding whose code is `finding`.
stop    Exit 2. With `expect`, the repair or one of the choices gives it. Without, there is no repair.
either  As `same`, or as `stop`.

    @pytest.mark.parametrize("case", cases_in(FIXTURES / "readings"), ids=str)
    def test_case(case, run, monkeypatch):
        check_case(case, run, monkeypatch)
"""

import json
from dataclasses import dataclass
from pathlib import Path

FIXTURES = Path(__file__).parents[1] / "fixtures"


@dataclass(frozen=True)
class Case:
    folder: Path
    spec: dict
    name: str

    def __str__(self):
        return self.name


def cases_in(root):
    """Every case at or under a folder. A `case.json` may hold a list of them."""
    cases = []
    for file in sorted(root.rglob("case.json")):
        content = json.loads(file.read_text())
        name = file.parent.relative_to(root).as_posix()
        if isinstance(content, dict):
            cases.append(Case(file.parent, content, name))
        else:
            cases += [Case(file.parent, spec, f"{name}-{n}") for n, spec in enumerate(content)]
    assert cases, f"there are no cases under {root}"
    return cases


def check_case(case, run, monkeypatch):
    """Asserts what the case asks, and that the words of the Reading change nothing."""
    monkeypatch.chdir(case.folder)
    spec, kind = case.spec, case.spec["kind"]

    def compare(words=()):
        return run("compare", *spec["args"], *words, "--json", code=None)

    output = compare()
    if "error" in output and kind in ("stop", "either"):
        error = output["error"]
        if "expect" not in spec:
            assert not error.get("repair"), error
            return
        offers = [words for words in [error.get("repair"), *error.get("choices", [])] if words]
        faults = [_fault(compare(words), spec) for words in offers]
        assert None in faults, (error, faults)
        return
    assert kind != "stop", "it should stop"
    assert _fault(output, spec) is None, _fault(output, spec)
    if kind == "note":
        assert spec["finding"] in [finding["code"] for finding in output["findings"]]
    if words := output.get("reading"):
        pinned = compare(words)
        assert pinned.get("results") == output["results"], (words, pinned.get("error"))
        assert pinned["reading"] == words


def _fault(output, spec):
    """How the output falls short of the expected metrics, or None."""
    if "results" not in output:
        return output["error"]
    result = output["results"][0]
    pairs = [(result["metrics"], spec["expect"])]
    pairs += [(result["per_class"].get(c, {}), own) for c, own in spec.get("per_class", {}).items()]
    for metrics, expected in pairs:
        for name, value in expected.items():
            got = metrics.get(name)
            if got is None or abs(got - value) > spec.get("tolerance", 1e-6):
                return f"{name} is {got}, not {value}"
    return None
