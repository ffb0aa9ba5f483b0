import subprocess
import sys

SCRIPT = """
import sys, tfsed
sounds = tfsed.training.Sounds.load(sys.argv[1])
idle, busy = (iter(sounds.dataset(batch_size=size)) for size in (1, 32))
print(next(idle)[0].shape[0], next(busy)[0].shape[0])
"""


def test_interpreter_exits_with_live_iterators(demo_clips):
    result = subprocess.run([sys.executable, "-c", SCRIPT, demo_clips], capture_output=True, timeout=300)
    assert (result.returncode, result.stdout.split()) == (0, [b"1", b"32"])
