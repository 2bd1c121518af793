"""Time mapdiff beside its peers, interleaved, and print the ratios as Markdown.

    python benchmarks/run.py [SECTION]... [--seed N] [--runs N]

The workloads and versus.py are read from ../shared/bench, or from $MAPDIFF_BENCH.
"""

import argparse
import random
import tempfile

import formats
import own
import peers
from timing import Bench

SECTIONS = {
    section.__name__: section
    for section in (
        *(peers.rust, peers.others, peers.shapes, peers.resampling, peers.training, peers.decoding),
        *(own.verbs, own.formats, own.scaling, own.small),
        *(formats.against_coco, formats.leaderboards),
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    print(f"Seed {arguments.seed}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder, arguments.seed, arguments.runs)
        for name in arguments.sections or SECTIONS:
            for index, (label, *cells) in enumerate(SECTIONS[name](bench)):
                row = " | ".join(
                    [label, *(f"{c:.2f}" if isinstance(c, float) else c for c in cells)]
                )
                print(
                    f"\n| {row} |\n|{'---|' * (len(cells) + 1)}" if index == 0 else f"| {row} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
