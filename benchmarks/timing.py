"""Workloads, and timing jobs in turns."""

import os
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

BENCH = Path(
    os.environ.get("MAPDIFF_BENCH", Path(__file__).absolute().parents[2] / "shared" / "bench")
)
MAPDIFF = str(Path(sys.executable).with_name("mapdiff"))
sys.path[:0] = [str(BENCH), str(Path(__file__).absolute().parents[1])]


class Bench:
    def __init__(self, folder, seed, runs):
        self.folder, self.seed, self.runs = Path(folder), seed, runs
        self.workload = cache(self.write_workload)

    def write_workload(self, shape, scale=1):
        out = self.folder / f"{shape}-{scale}"
        self.run(
            sys.executable, BENCH / "workload.py", shape, out, "--seed", self.seed, "--scale", scale
        )
        return out / "gt.json", out / "dt.json"

    def run(self, *command):
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        if done.returncode > 1 or "Traceback" in done.stderr:
            raise SystemExit(f"{command} failed:\n{done.stderr}")
        return done.stdout

    def command(self, *arguments):
        return lambda: self.run(MAPDIFF, *arguments)

    def best(self, jobs, runs=None):
        """Each job's least time in seconds, with the jobs taking turns."""
        times = {name: [] for name in jobs}
        for _ in range(runs or self.runs):
            for name, job in jobs.items():
                start = time.perf_counter()
                job()
                times[name].append(time.perf_counter() - start)
        return {name: min(values) for name, values in times.items()}
