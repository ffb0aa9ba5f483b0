from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def conformance_directory():
    """Has two small models of knock, ring and whistle, and `scene.wav`, in which all three occur."""
    return Path(__file__).parents[2] / "export" / "conformance"


@pytest.fixture(scope="session")
def scene_path(conformance_directory):
    return conformance_directory / "scene.wav"


@pytest.fixture(scope="session", params=["exclusive", "overlapping"])
def model_path(request, conformance_directory):
    return conformance_directory / f"{request.param}.tflite"
