"""The time of one call of each signature, from LiteRT's benchmark tools."""

import json
import math
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tfsed.errors import TfsedError
from tfsed.model_file.graph import Graph

TIMED_MACS = 2e9  # sets the count of runs
# LiteRT's tools round milliseconds to two decimals, and a band takes less than that step. Below this time,
# their throughput has more digits.
MIN_PRECISE_US = 200


def time_signatures(path: Path, macs: dict[str, int], *, native_tool: Path | None) -> dict[str, float]:
    """Time signatures on one thread, with random input.

    Args:
        path: The model file.
        macs: The MACs in one call of each signature to time.
        native_tool: TensorFlow Lite's or LiteRT's `benchmark_model`, or None for LiteRT's Python tool.

    Returns:
        The mean microseconds of a call, by signature.
    """
    subgraphs = Graph(path.read_bytes()).signatures
    times = {}
    for name, mac_count in macs.items():
        subgraph = subgraphs[name]
        input_bytes = sum(4 * math.prod(map(int, subgraph.tensors[index].shape)) for index in subgraph.inputs)
        flags = [f"--num_runs={int(np.clip(TIMED_MACS / max(mac_count, 1), 5, 20_000))}", "--num_threads=1"]
        if native_tool:
            mean_us, mib_per_s = _run_native_tool(native_tool, path, name, flags)
        else:
            mean_us, mib_per_s = _run_python_tool(path, name, flags)
        if mib_per_s and mean_us < MIN_PRECISE_US:
            mean_us = 1e6 * input_bytes / 2**20 / mib_per_s
        times[name] = mean_us
    return times


def _run_native_tool(tool: Path, path: Path, signature: str, flags: list[str]) -> tuple[float, float | None]:
    """Return the mean in microseconds, and the input throughput in MiB/s if the mean was rounded."""
    output = _run_command([tool.absolute(), f"--graph={path}", f"--signature_to_run_for={signature}", *flags])
    if match := re.search(r"Inference \(avg\): +(\d[\d.]*) ms", output):  # LiteRT's
        throughput = re.search(r"Throughput: +(\d[\d.]*) MB/s", output)
        return 1000 * float(match[1]), float(throughput[1]) if throughput else None
    if match := re.search(r"timings in us:.*Inference \(avg\): (\d[\d.e+]*)", output):  # TensorFlow Lite's
        return float(match[1]), None
    raise TfsedError(
        f"{tool} printed no inference time; it must be LiteRT's or TensorFlow Lite's benchmark_model"
    )


def _run_python_tool(path: Path, signature: str, flags: list[str]) -> tuple[float, float | None]:
    """Return the mean in microseconds, and the input throughput in MiB/s."""
    with tempfile.TemporaryDirectory() as directory:
        result_path = Path(directory, "result.json")
        tool = [sys.executable, "-m", "ai_edge_litert.tools.benchmark_litert_model"]
        _run_command(
            [*tool, f"--model={path}", f"--signature={signature}", *flags, f"--result_json={result_path}"]
        )
        result = json.loads(result_path.read_text())
    return 1000 * result["latency"]["avg_ms"], result["throughput_mb_s"]


def _run_command(command: list) -> str:
    process = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    if process.returncode:
        last_line = process.stdout.strip().rpartition("\n")[2]
        raise TfsedError(f"the benchmark tool failed ({last_line}); use --no-timing to skip it")
    return process.stdout
