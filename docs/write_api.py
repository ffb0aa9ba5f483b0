"""Write api.md from the docstrings of the public names. It parses the source, and imports none of it.

python docs/write_api.py
"""

from collections.abc import Iterator
from pathlib import Path

import griffe

ROOT = Path(__file__).resolve().parents[1]
API_PATH = ROOT / "docs" / "api.md"
# Each section has a package's `__all__`, and then these further names.
SECTIONS = {
    "tfsed": [
        "runtime.stream.Stream",
        "postprocessing.frame_scores.FrameScores",
        "runtime.verifier.Embeddings",
        "postprocessing.calibration.Calibration",
    ],
    "tfsed.training": [
        "data.synthesis.mixing.Mixing",
        "presets.Augmentation",
        "training.validation.Validation",
    ],
    "tfsed.models": ["model_file.spec.ModelSpec", "model_file.spec.Decoding"],
    "tfsed.layers": [],
    "tfsed.audio": [],
    "tfsed.audio.sources": [],
    "tfsed.annotations": [],
    "tfsed.scoring": [],
    "tfsed.batch": [],
    "tfsed.live": [],
    "tfsed.review": ["review.similarity.SimilaritySearch"],
    "tfsed.survey": [],
    "tfsed.profiling": ["profiling.profile.profile_file"],
}
INTRODUCTION = """\
# API reference

`python docs/write_api.py` generates this page from the docstrings. [Python](python.md) has examples.
The data sets' shapes and label codes are under [`Sounds.dataset`](#soundsdataset) and
[`Clips.dataset`](#clipsdataset).
`tfsed.training`, `tfsed.models`, `tfsed.layers` and `tfsed.export` need the `train` extra.
"""
KERAS_METHODS = {"build", "call", "compute_output_shape", "from_config", "get_config", "get_initial_state"}
MAX_SIGNATURE_LENGTH = 100


def format_signature(name: str, function: griffe.Function) -> str:
    """Return a function's signature as a code block."""
    kinds = griffe.ParameterKind
    parts: list[str] = []
    for parameter in function.parameters:
        if parameter.name in ("self", "cls"):
            continue
        if parameter.kind is kinds.keyword_only and not any(part.startswith("*") for part in parts):
            parts.append("*")
        stars = {kinds.var_positional: "*", kinds.var_keyword: "**"}.get(parameter.kind, "")
        default = f" = {parameter.default}" if parameter.default is not None and not stars else ""
        parts.append(f"{stars}{parameter.name}: {parameter.annotation}{default}")
    result = "" if function.name == "__init__" else f" -> {function.returns}"
    lines = [f"{name}("]
    for part in parts:
        if len(lines[-1]) + len(part) > MAX_SIGNATURE_LENGTH:
            lines.append("    ")
        lines[-1] += f"{part}, "
    signature = "\n".join(line.rstrip() for line in lines).removesuffix(",")
    return f"```text\n{signature}){result}\n```"


def format_docstring(docstring: griffe.Docstring | None) -> Iterator[str]:
    """Yield the Markdown paragraphs of a docstring in Google style."""
    options = {"warnings": False, "returns_multiple_items": False, "returns_named_value": False}
    for section in docstring.parse("google", **options) if docstring else []:
        title = section.kind.value.capitalize()
        if isinstance(section.value, str):
            yield section.value
        elif title == "Admonition":
            yield f"{section.title}: {section.value.description}"
        elif title in ("Returns", "Yields"):
            yield f"{title}: " + "\n".join(item.description for item in section.value)
        else:
            yield "Args:" if title == "Parameters" else f"{title}:"
            names = (getattr(item, "name", item.annotation) for item in section.value)
            descriptions = (item.description.replace("\n", "\n  ") for item in section.value)
            yield "\n".join(f"- `{name}`: {text}" for name, text in zip(names, descriptions, strict=True))


def format_object(path: str, item: griffe.Object) -> Iterator[str]:
    """Yield the paragraphs of a function, or of a class and its documented members."""
    yield f"### `{item.name}`"
    function = item if item.is_function else item.members.get("__init__")
    yield format_signature(path, function) if function else f"`{path}`"
    yield from format_docstring(item.docstring)
    members = [
        member
        for name, member in item.members.items()
        if item.is_class and member.docstring and not name.startswith("_") and name not in KERAS_METHODS
    ]
    if properties := [member for member in members if not member.is_function]:
        yield "Properties:"
        yield "\n".join(
            f"- `{member.name}`: {' '.join(member.docstring.value.split())}" for member in properties
        )
    for member in members:
        if member.is_function:
            yield f"#### `{item.name}.{member.name}`"
            yield format_signature(member.name, member)
            yield from format_docstring(member.docstring)


def generate_reference() -> str:
    """Return the text of api.md."""
    package = griffe.load("tfsed", search_paths=[ROOT], allow_inspection=False)
    links = " · ".join(f"[`{name}`](#{name.replace('.', '')})" for name in SECTIONS)
    paragraphs = [INTRODUCTION.rstrip(), links]
    for module_path, further_names in SECTIONS.items():
        module = package.modules_collection[module_path]
        paragraphs += [f"## `{module_path}`", *format_docstring(module.docstring)]
        paths = [f"{module_path}.{name}" for name in module.exports or []]
        for path in paths + [f"tfsed.{name}" for name in further_names]:
            item = package.modules_collection[path]
            if item.is_class or item.is_function:
                paragraphs += format_object(path, item.final_target if item.is_alias else item)
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    API_PATH.write_text(generate_reference(), encoding="utf-8")
