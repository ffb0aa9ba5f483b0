import logging
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings

import tfsed
from tfsed.cli.main import main
from tfsed.data.synthesis.demo_sounds import generate_scene, write_clips

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
# TensorFlow's retracing warnings depend on which tests ran earlier, and would reach `caplog`.
logging.getLogger("tensorflow").setLevel(logging.ERROR)


@pytest.fixture(scope="session", autouse=True)
def isolate_user_directories(tmp_path_factory):
    """Keep output checksums and cached embeddings out of the user's home directory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def require():
    """Skip a test whose dependency pip cannot install. Fail instead in CI, which has every dependency."""

    def check_dependency(is_present, description):
        if not is_present:
            (pytest.fail if os.environ.get("TFSED_NO_SKIPS") else pytest.skip)(f"needs {description}")

    return check_dependency


@pytest.fixture(scope="session")
def shared_data(require):
    directory = Path(__file__).resolve().parents[2] / "shared" / "data"
    require(directory.is_dir(), "../shared/data")
    return directory


@pytest.fixture(scope="session")
def demo_clips(tmp_path_factory):
    """A directory with six generated clips each of knock, ring and whistle."""
    directory = tmp_path_factory.mktemp("clips")
    write_clips(directory, np.random.default_rng(0), count=6)
    return directory


@pytest.fixture(scope="session")
def trained(demo_clips, tmp_path_factory):
    """A small model, trained as the docs show: its `keras` model, `validation`, and `.tflite` at `path`."""
    import keras

    keras.utils.set_random_seed(0)
    sounds = tfsed.training.Sounds.load(demo_clips)
    training_set, validation_set = sounds.split()
    model = tfsed.models.mobile(sounds.spec, steps=600)
    model.fit(training_set.dataset(batch_size=16), steps_per_epoch=600, shuffle=False, verbose=0)
    validation = tfsed.training.tune(model, validation_set)
    path = tmp_path_factory.mktemp("model") / "demo.tflite"
    tfsed.export(model, path)
    model.copy().save(path.with_suffix(".keras"))
    return SimpleNamespace(keras=model, validation=validation, path=path)


@pytest.fixture(scope="session")
def demo_scene():
    """13 s of audio at 16 kHz that `trained` did not train on, and its six events."""
    return generate_scene(np.random.default_rng(1))


@pytest.fixture(scope="module")
def browser(require):
    """A headless Chromium."""
    from selenium import webdriver

    require(shutil.which("chromium") and shutil.which("chromedriver"), "Chromium and its driver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = ["headless", "disable-background-networking", "disable-component-update", "window-size=1200,900"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")  # Chromium does not start as root without it.
    for flag in flags:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def command(capsys):
    """Run tfsed in this process, and return its exit status, standard output and standard error."""

    def run_command(*arguments):
        status = main(list(map(str, arguments)))
        return status, *capsys.readouterr()

    return run_command


@pytest.fixture
def refusal(command):
    """Run a command that must fail with a one-line error message, and return that line."""

    def run_failing_command(*arguments):
        status, stdout, stderr = command(*arguments)
        assert (status, stdout, stderr.count("\n")) == (1, "", 1), stderr
        return stderr

    return run_failing_command
