import subprocess
import sys

KERNEL = """
import sys
import numpy as np
from silentspeech.kernels import kernel

@kernel()
def ramp(count):
    return np.arange(count) * 2

print(ramp(4).tolist(), "scipy.linalg" in sys.modules)
"""


def test_a_kept_kernel_runs_without_loading_the_compiler(tmp_path):
    (tmp_path / "ramp.py").write_text(KERNEL)
    compiled, kept = (
        subprocess.check_output([sys.executable, tmp_path / "ramp.py"], text=True) for _ in "12"
    )
    assert (compiled, kept) == ("[0, 2, 4, 6] True\n", "[0, 2, 4, 6] False\n")
