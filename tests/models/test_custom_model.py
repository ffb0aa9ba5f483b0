import keras
import numpy as np
import pytest
from keras import layers, ops

import tfsed
from tfsed.audio import write_wav
from tfsed.conversion.exporter import convert_model
from tfsed.layers import (
    ACTCell,
    BandCell,
    BandEncoder,
    BandFeatures,
    BandSplit,
    FrequencyPool,
    HiDACT,
    HiDACTCell,
    LogMel,
    PonderCost,
    SigmoidHiDACTCell,
)
from tfsed.model_file.graph import Graph
from tfsed.models import from_keras, load_model
from tfsed.profiling.macs import count_macs
from tfsed.profiling.profile import profile_file

LABELS = ["low", "high"]
SAMPLES = (np.random.default_rng(0).normal(size=36_864) * np.geomspace(1e-3, 0.3, 36_864)).astype("float32")


class FixedBudgetCell(BandCell):
    """A user's halting rule, not registered with Keras."""

    def margin(self, band_state, bands_left, thresholds):
        return band_state.doubt * (1.5 - bands_left)


def encode_shared(spectra):
    maps = layers.Dense(8, "relu")(BandSplit(4)(spectra))
    return layers.BatchNormalization()(layers.Dense(6)(FrequencyPool("attention")(maps)))


def encode_branches(spectra):
    maps = layers.Reshape((-1, 64, 1))(0.2 * layers.AveragePooling1D(2)(spectra))
    bands = [
        layers.Conv2D(5, (1, 3), activation="relu")(maps[:, :, start : start + 20]) for start in (0, 20, 40)
    ]
    return ops.stack([FrequencyPool()(band) for band in bands], axis=2)


def encode_across_bands(spectra):
    return layers.Reshape((-1, 4, 3))(ops.log(1 + layers.Dense(12, "relu")(0.2 * spectra)))


def encode_as_mobile(spectra):
    return BandEncoder(6, filters=4)(BandFeatures()(spectra))


def build_network(encode=encode_shared, cell=None, *, length=None, before=None, after=None, **rnn_options):
    keras.utils.set_random_seed(0)
    samples = keras.Input((length,))
    spectra = LogMel()(before(samples) if before else samples)
    packed = HiDACT(cell or HiDACTCell(8, 3), **{"return_sequences": True} | rnn_options)(encode(spectra))
    return keras.Model(samples, (after or PonderCost())(packed))


@pytest.mark.parametrize(
    ("encode", "create_cell", "frame_samples", "encoder_macs"),
    [
        (encode_shared, lambda: HiDACTCell(8, 3), 512, 16 * 8 * 8),
        (encode_branches, lambda: SigmoidHiDACTCell(8, 2, thresholds=[0.6, 0.7, 0.3, 0.4]), 1024, 18 * 5 * 3),
        (encode_across_bands, lambda: FixedBudgetCell(8, 4), 512, 0),
        (encode_as_mobile, lambda: ACTCell(8, 3), 1024, 7 * 4 * 40),
    ],
)
def test_export_halts_early_and_matches_keras(encode, create_cell, frame_samples, encoder_macs, tmp_path):
    cell = create_cell()
    network = build_network(encode, cell)
    if hasattr(cell, "gate"):
        cell.gate.bias.assign([1.5 if isinstance(cell, ACTCell) else -4.0])
    path = tmp_path / "own.tflite"
    tfsed.export(network, path, labels=LABELS, quantize="none")

    detector = tfsed.Detector(path)
    frames = detector.scores(SAMPLES, sample_rate=16_000)
    np.testing.assert_allclose(frames.scores[:, :2], network(SAMPLES[None])[0, :, :2], atol=1e-3)
    assert (detector.spec.frame_samples, list(detector.labels)) == (frame_samples, LABELS)
    assert frames.bands.mean() < detector.spec.bands - 0.2

    # A skipped band saves its encoder's arithmetic too.
    graph = Graph(path.read_bytes())
    first, second = (count_macs(graph, graph.signatures[f"band_{index}"]).total() for index in (0, 1))
    assert second - first >= cell.from_band.kernel.numpy().size + encoder_macs


def test_profile_excludes_a_users_logarithm_from_the_front_end(tmp_path):
    network = build_network(encode_across_bands, BandCell(8, 3))
    network.set_weights([weights + 0.01 for weights in network.get_weights()])  # Zero biases are not stored.
    (tmp_path / "own.tflite").write_bytes(convert_model(from_keras(network, LABELS)).to_bytes())
    write_wav(tmp_path / "noise.wav", SAMPLES, 16_000)
    actual, office = (
        profile_file(model, tmp_path / "noise.wav", timing=False)
        for model in (tmp_path / "own.tflite", "office")
    )
    assert actual["parameters"] == network.count_params()
    assert actual["front_end_macs_per_second"] == pytest.approx(office["front_end_macs_per_second"])


def test_from_keras_saves_and_loads(tmp_path):
    model = from_keras(build_network(encode_branches), LABELS)
    model.save(tmp_path / "own.keras")
    loaded = load_model(tmp_path / "own.keras")
    assert loaded.spec == model.spec
    np.testing.assert_array_equal(loaded(SAMPLES[None]), model(SAMPLES[None]))
    assert loaded.define_signatures()["band_1"].input_sizes == {"features": 64, "carry": 4 + 1 + 8 + 8 + 1}


def insert_before_encoder(layer):
    return {"encode": lambda spectra: encode_shared(layer(spectra))}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            insert_before_encoder(layers.Conv1D(64, 3, padding="causal", name="wide")),
            "'wide' mixes different",
        ),
        (insert_before_encoder(layers.Conv1D(64, 3, name="valid")), "'valid' mixes different"),
        (insert_before_encoder(layers.GRU(64, return_sequences=True, name="own")), "'own' mixes different"),
        (insert_before_encoder(lambda x: x - ops.mean(x, axis=1, keepdims=True)), "mixes different frames"),
        ({"length": 16_384}, r"keras.Input\(\(None,\)\)"),
        ({"before": layers.Rescaling(2.0)}, "before LogMel"),
        ({"after": layers.Dense(3, "softmax")}, "must be the cell's scores"),
        ({"go_backwards": True}, "go_backwards"),
        ({"cell": HiDACTCell(8, 2)}, "classes=2, and 2 labels"),
    ],
)
def test_export_refuses_a_model_that_cannot_stream(options, message, tmp_path):
    with pytest.raises(tfsed.TfsedError, match=message):
        tfsed.export(build_network(**options), tmp_path / "own.tflite", labels=LABELS)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("labels", "message"),
    [(None, "labels=None"), ("ab", "list of class names"), (["a", "a"], "`labels` do not fit")],
)
def test_export_refuses_invalid_labels(labels, message, tmp_path):
    with pytest.raises(tfsed.TfsedError, match=message):
        tfsed.export(build_network(), tmp_path / "own.tflite", labels=labels)


def test_export_refuses_a_model_with_no_band_cell(tmp_path):
    samples = keras.Input((None,))
    with pytest.raises(tfsed.TfsedError, match="Received: 1 and 0"):
        tfsed.export(keras.Model(samples, LogMel()(samples)), tmp_path / "own.tflite", labels=LABELS)


def test_from_keras_accepts_a_layer_that_another_model_uses():
    shared_layer = layers.Dense(5)
    build_network(lambda spectra: shared_layer(encode_shared(spectra)))
    model = from_keras(build_network(lambda spectra: shared_layer(encode_shared(spectra))), LABELS)
    assert model.define_signatures()["band_1"].input_sizes["features"] == 16  # one band of mel bins
