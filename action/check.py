"""The GitHub Action's one step: run the check, and write the job summary and the output."""

import os
import secrets
import shlex
import subprocess
import sys

from mapdiff.render.markup import escape_markdown

env = os.environ
options = [*shlex.split(env["OPTIONS"]), "--markdown"]
if env["BASELINE"]:
    options.append(f"--baseline={env['BASELINE']}")
command = [
    sys.executable,
    "-m",
    "mapdiff",
    "check",
    *options,
    "--",
    env["GROUND_TRUTH"],
    env["DETECTIONS"],
]
done = subprocess.run(
    command, capture_output=True, encoding="utf-8", env={**env, "PYTHONUTF8": "1"}
)
summary = done.stdout or escape_markdown(done.stderr)

with open(env["GITHUB_STEP_SUMMARY"], "a", encoding="utf-8") as file:
    file.write(f"## mapdiff check\n\n{summary}\n")
with open(env["GITHUB_OUTPUT"], "a", encoding="utf-8") as file:
    file.write(f"passed={str(done.returncode == 0).lower()}\n")
# So that no class or file name in the log is taken for a workflow command.
token = secrets.token_hex()
print(f"::stop-commands::{token}\n{summary}\n::{token}::")
sys.exit(done.returncode)
