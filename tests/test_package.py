import subprocess
import sys
import zipfile

from tests.support import ROOT


def test_the_demo_runs_from_a_built_wheel(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path)
    code = "import mapdiff.cli; print(mapdiff.__file__); mapdiff.cli.main(['demo'])"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert output.startswith(str(tmp_path))
    assert "Simulated data: 60 images" in output
