"""A model's whole profile, as `tfsed profile --json` prints it. `docs/profile.md` lists the keys."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tfsed.annotations import has_labels, read_labelled_audio
from tfsed.audio.discovery import find_audio, is_audio
from tfsed.bundled import resolve_model_path
from tfsed.errors import TfsedError
from tfsed.events import Event
from tfsed.model_file.container import ModelFile
from tfsed.model_file.graph import Graph
from tfsed.profiling.front_end import find_front_end
from tfsed.profiling.inference_stats import InferenceStats, measure_inference
from tfsed.profiling.macs import compute_call_rates, count_macs, count_operator_macs, count_parameters
from tfsed.profiling.timing import time_signatures

ACCURACY_METRICS = {"frame_macro_f1": "frame F1", "onset_f1": "onset F1", "segment_f1": "segment F1"}


def profile_file(
    model: str | os.PathLike | None,
    audio: str | os.PathLike,
    *,
    raw: bool = False,
    timing: bool = True,
    benchmark_tool: Path | None = None,
    on_progress: Callable[[float], object] = lambda fraction: None,
) -> dict[str, Any]:
    """Profile a model file, as `tfsed profile` does.

    Args:
        model: As for `Detector`.
        audio: A recording, a directory of recordings, or a label file beside them.
        raw: As for `profile`.
        timing: Whether to time each signature.
        benchmark_tool: A native `benchmark_model` to time with, or None for LiteRT's Python tool.
        on_progress: As for `profile`.

    Returns:
        The result of `profile`, with `microseconds` in each signature if `timing` is true.
    """
    model_path = resolve_model_path(model)
    model_file = ModelFile.read(model_path)
    audio = Path(audio)
    reference = read_labelled_audio(audio) if not is_audio(audio) and has_labels(audio) else None
    recordings = list(reference) if reference else find_audio([audio])
    result = profile(model_file, recordings, reference=reference or None, raw=raw, on_progress=on_progress)
    if timing:
        macs = {name: signature["macs"] for name, signature in result["signatures"].items()}
        for name, microseconds in time_signatures(model_path, macs, native_tool=benchmark_tool).items():
            result["signatures"][name]["microseconds"] = microseconds
    return result


def profile(
    model: ModelFile,
    recordings: Sequence[Path],
    *,
    reference: Mapping[Path, list[Event]] | None = None,
    raw: bool = False,
    on_progress: Callable[[float], object] = lambda fraction: None,
) -> dict[str, Any]:
    """Measure what a model costs on some recordings.

    Args:
        model: The model file.
        recordings: Audio files.
        reference: Their true events. They add `budgets`, `all_bands` and `agreement`.
        raw: Whether to score runs of each frame's top class instead of events.
        on_progress: Called with the fraction that is done, after each pass over the recordings.

    Returns:
        The profile, in JSON types.
    """
    spec = model.spec
    pass_count = 1 if reference is None else spec.bands + 2
    measure = partial(measure_inference, model, recordings, raw=raw)
    halted = measure()
    peak_memory_mb = _get_peak_memory_mb()
    on_progress(1 / pass_count)
    if not halted.band_counts.any():
        raise TfsedError(
            f"the audio is shorter than one frame ({spec.frame_s:g} s), so there is nothing to measure"
        )
    audio_s = sum(halted.durations.values())
    graph = Graph(model.graph)
    signatures = _count_signature_macs(graph, spec.window_frames)

    def compute_rates(stats: InferenceStats) -> dict[str, float]:
        verifier_rates = {name: count / audio_s for name, count in stats.verifier_calls.items()}
        return compute_call_rates(spec, stats.band_counts, signatures) | verifier_rates

    def compute_cost(stats: InferenceStats) -> dict[str, float]:
        rates = compute_rates(stats)
        cost = {
            f"{key}_per_second": sum(rate * signatures[name][key] for name, rate in rates.items())
            for key in ("macs", "front_end_macs")
        }
        return cost | {"mean_bands": stats.mean_bands, "real_time_factor": stats.cpu_s / audio_s}

    rates = compute_rates(halted)
    result: dict[str, Any] = {
        "parameters": count_parameters(graph),
        **compute_cost(halted),
        "bands": spec.bands,
        "audio_s": audio_s,
        "peak_memory_mb": peak_memory_mb,
        "mean_bands_by_class": halted.mean_bands_by_class,
        "signatures": {
            name: macs | {"calls_per_second": rates.get(name, 0.0)} for name, macs in signatures.items()
        },
    }
    if reference is None:
        return result
    reference_events = {str(path): events for path, events in reference.items()}

    def compute_cost_and_accuracy(stats: InferenceStats) -> dict[str, Any]:
        metrics = stats.compute_metrics(reference_events)
        return compute_cost(stats) | {key: metrics[key] for key in ACCURACY_METRICS}

    unlimited = compute_cost_and_accuracy(halted)
    budgets = []
    for max_bands in range(1, spec.bands + 1):
        is_exceeded = halted.band_counts[max_bands + 1 :].any()
        row = compute_cost_and_accuracy(measure(max_bands=max_bands)) if is_exceeded else unlimited
        budgets.append({"max_bands": max_bands} | row)
        on_progress((1 + max_bands) / pass_count)
    unhalted = measure(halting=False) if halted.band_counts[:-1].any() else halted
    agreement = {
        "frames": float(np.mean((halted.decisions == unhalted.decisions).all(axis=1))),
        "events": halted.compute_metrics(unhalted.events)["event_f1"],
    }
    all_bands = unlimited if unhalted is halted else compute_cost_and_accuracy(unhalted)
    on_progress(1.0)
    return result | {"budgets": budgets, "all_bands": all_bands, "agreement": agreement}


def _count_signature_macs(graph: Graph, loop_steps: int) -> dict[str, dict[str, Any]]:
    signatures = {}
    for name, subgraph in graph.signatures.items():
        macs = count_macs(graph, subgraph, loop_steps=loop_steps)
        front_end = find_front_end(graph, subgraph)
        signatures[name] = {
            "macs": macs.total(),
            "front_end_macs": sum(count_operator_macs(graph, subgraph, operator) for operator in front_end),
            "operators": dict(macs),
        }
    return signatures


def _get_peak_memory_mb() -> float | None:
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
