"""Workloads, and timing jobs in turns."""

import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

ROOT = Path(__file__).absolute().parents[1]
BENCH = Path(os.environ.get("MAPDIFF_BENCH", ROOT.parent / "shared" / "bench"))
MAPDIFF = str(Path(sys.executable).with_name("mapdiff"))
sys.path[:0] = [str(BENCH), str(ROOT)]

# A process starts with the peak memory of its parent, so a small one stands in between.
PEAK_OF = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def cpu_time():
    """The CPU seconds of this process and of its finished children."""
    import resource

    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


class Bench:
    """What every section gets: a scratch folder, workloads, and a way to time jobs."""

    def __init__(self, folder, seed, runs, scale=1, clock=time.perf_counter):
        self.folder, self.seed, self.runs = Path(folder), seed, runs
        self.scale, self.clock = scale, clock
        self.workload = cache(self._write_workload)

    def _write_workload(self, shape, scale=1):
        out = Path(tempfile.mkdtemp(prefix=shape, dir=self.folder))
        options = ["--seed", self.seed, "--scale", scale * self.scale]
        self.run(sys.executable, BENCH / "workload.py", shape, out, *options)
        return out / "gt.json", out / "dt.json"

    def run(self, *command):
        """Standard output. Exit code 1 is a verdict, such as `identify` finding nothing."""
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        if done.returncode not in (0, 1) or "Traceback" in done.stderr:
            raise SystemExit(f"{command} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def command(self, *arguments):
        """A job that runs the `mapdiff` program."""
        return lambda: self.run(MAPDIFF, *arguments)

    def peak_memory(self, *command):
        """Of the command's largest process, in the system's unit."""
        return int(self.run(sys.executable, "-c", PEAK_OF, *command))

    def best(self, jobs, runs=None):
        """Each job's least time in seconds, with the jobs taking turns."""
        times = {name: [] for name in jobs}
        for _ in range(min(runs or self.runs, self.runs)):
            for name, job in jobs.items():
                start = self.clock()
                job()
                times[name].append(self.clock() - start)
        return {name: min(values) for name, values in times.items()}
