import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfsed import Detector, TfsedError
from tfsed.audio import read_audio
from tfsed.bundled import resolve_model_path
from tfsed.model_file.container import METADATA_ENTRY, ModelFile
from tfsed.model_file.spec import Execution, ModelSpec, OutputType, get_kind

KNOCK = read_audio(Path(__file__).parents[2] / "export/example.wav", 16_000)[0][:40_000]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 20) | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model.tflite"


def write_modified_model(path, **changes):
    model = ModelFile.read("office")
    content = io.BytesIO()
    content.write(model.graph)
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(METADATA_ENTRY, json.dumps(model.metadata | changes))
    path.write_bytes(content.getvalue())


@settings(max_examples=150)
@given(st.data())
def test_read_rejects_corruption_that_changes_the_model(path, data):
    content = bytearray(resolve_model_path("office").read_bytes())
    index = data.draw(st.integers(0, len(content) - 1) | st.integers(len(content) - 2500, len(content) - 1))
    content[index : index + data.draw(st.sampled_from([1, 1, 8, len(content)]))] = data.draw(
        st.binary(max_size=2)
    )
    path.write_bytes(content)
    try:
        assert ModelFile.read(path) == ModelFile.read(resolve_model_path("office"))
    except TfsedError as error:
        assert "damaged" in str(error)


@settings(max_examples=100)
@given(key=st.sampled_from(["format_version", "graph_crc32", *ModelSpec.__annotations__]), value=JSON)
def test_arbitrary_metadata_runs_or_raises_tfsed_error(path, key, value):
    write_modified_model(path, **{key: value})
    try:
        events = Detector(path, sensitivity=1).detect(KNOCK, sample_rate=16_000)
    except TfsedError as error:
        assert "\n" not in str(error)
    else:
        assert all(0 <= event.onset < event.offset and 0 <= event.score <= 1 for event in events)


def test_format_version_1_gives_its_original_events():
    example = Path(__file__).parents[2] / "export/example.wav"
    stored = Path(__file__).with_name("version_1.tflite")
    with zipfile.ZipFile(stored) as archive:
        assert json.loads(archive.read(METADATA_ENTRY))["format_version"] == 1
    assert Detector(stored).detect(example) == [("knock", 1.472, 2.24, pytest.approx(0.951, abs=0.001))]


def test_newer_format_version_is_rejected(path):
    write_modified_model(path, format_version=99)
    with pytest.raises(TfsedError, match="upgrade tfsed"):
        Detector(path)


def test_wrong_class_count_is_rejected(path):
    spec = ModelFile.read(resolve_model_path("office")).metadata
    write_modified_model(path, labels=spec["labels"][:-1], decoding=spec["decoding"][:-1])
    with pytest.raises(TfsedError, match="does not match"):
        Detector(path)


def test_foreign_tflite_is_rejected(shared_data):
    with pytest.raises(TfsedError, match="not a tfsed model"):
        Detector(shared_data / "yamnet" / "yamnet.tflite")


def test_rewritten_metadata_gives_events(path):
    """The metadata property test above is meaningful only if its input has events."""
    write_modified_model(path)
    assert Detector(path, sensitivity=1).detect(KNOCK, sample_rate=16_000)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"bands": 0}, "`bands` must be at least 1. Received: bands=0"),
        ({"sample_rate": "16k"}, "sample_rate"),
        ({"kind": "other"}, "`kind` must be one of exclusive, overlapping, windowed"),
    ],
)
def test_invalid_metadata_error_names_the_key(path, changes, message):
    write_modified_model(path, **changes)
    with pytest.raises(TfsedError, match=message):
        ModelFile.read(path)


@pytest.mark.parametrize(
    ("kind", "output_type", "execution"),
    [
        ("exclusive", OutputType.SOFTMAX, Execution.BY_BAND),
        ("overlapping", OutputType.SIGMOID, Execution.BY_BAND),
        ("windowed", OutputType.SIGMOID, Execution.BY_WINDOW),
    ],
)
def test_kind_stores_output_type_and_execution(kind, output_type, execution):
    spec = replace(ModelFile.read("office").spec, verifier=None)
    spec = replace(spec, kind=get_kind(output_type, execution), window_frames=8)
    assert (spec.kind, spec.output_type, spec.execution) == (kind, output_type, execution)
