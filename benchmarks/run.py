"""Time mapdiff beside its peers and beside itself, and print the ratios as Markdown.

A section is a function that takes a Bench and yields a heading and then rows. The workloads and
versus.py are read from ../shared/bench, or from $MAPDIFF_BENCH.
"""

import argparse
import compileall
import os
import random
import re
import tempfile
import time

import formats
import integrations
import own
import peers
from timing import ROOT, Bench, cpu_time

PAGE = ROOT / "docs" / "performance.md"
SECTIONS = {
    section.__name__: section
    for section in (
        *(peers.rust, peers.protocols, peers.others, peers.jobs),
        *(own.verbs, own.scaling, own.formats, own.small),
        *(integrations.predict, integrations.dask),
        *(formats.against_coco, formats.leaderboards),
    )
}


def table_lines(rows):
    for index, row in enumerate(rows):
        yield "| " + " | ".join(map(cell_text, row)) + " |"
        if index == 0:
            yield "|---" * len(row) + "|"


def cell_text(cell):
    if isinstance(cell, str):
        return cell
    return f"{cell:.{0 if cell >= 9.95 else 1 if cell >= 2 else 2}f}"


def write_to_page(name, lines, method):
    """Replace the table and the line of method under the section's comment, if the page has one."""
    comment = f"<!-- bench: {name} -->\n"
    table = "\n".join([*lines, "", f"*{method}*", ""])
    page = PAGE.read_text(encoding="utf-8")
    page = re.sub(rf"{comment}(\|.*\n)*(\n\*.*\*\n)?", lambda _: comment + table, page)
    PAGE.write_text(page, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--runs", type=int, default=5, help="turns that each job takes, at most")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of images")
    parser.add_argument("--cpu", action="store_true", help="CPU time, in all sections but rust")
    parser.add_argument("--write", action="store_true", help="put the tables in the manual")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)}")

    compileall.compile_dir(ROOT / "harness", quiet=1)  # as an installed package is
    print(f"Seed {arguments.seed}")
    with tempfile.TemporaryDirectory() as folder:
        clock = cpu_time if arguments.cpu else time.perf_counter
        bench = Bench(folder, arguments.seed, arguments.runs, arguments.scale, clock)
        for name in arguments.sections or SECTIONS:
            print()
            lines = []
            for line in table_lines(SECTIONS[name](bench)):
                print(line, flush=True)
                lines.append(line)
            if arguments.write:
                kind = "CPU time" if arguments.cpu and name != "rust" else "Wall time"
                draw = (
                    f"--runs {arguments.runs} --seed {arguments.seed} --scale {arguments.scale:g}"
                )
                load = f"a load average of {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores"
                write_to_page(name, lines, f"{kind}, with `{draw}`, at {load}.")


if __name__ == "__main__":
    main()
