import numpy as np
import pytest

from tfsed import Event
from tfsed.annotations import write_events
from tfsed.audio import write_wav
from tfsed.scoring import TagEvaluation, evaluate_files


@pytest.fixture
def survey(tmp_path):
    """Two sites with a recording of the same name, and mirrored trees of labels and of results."""
    for site in ("north", "south"):
        for directory in ("survey/audio", "survey/labels", "results/run1"):
            (tmp_path / directory / site).mkdir(parents=True)
        write_wav(tmp_path / "survey/audio" / site / "x.wav", np.zeros(1800), 1000)
        for directory in ("survey/labels", "results/run1"):
            write_events(tmp_path / directory / site / "x.txt", {"": [Event(site, 0, 1)]})
    return tmp_path / "survey"


def test_mirrored_trees_are_paired(survey):
    result = evaluate_files(survey, survey.parent / "results")
    assert (result.overall["onset_f1"], result.overall["hours"]) == (1, pytest.approx(0.001))


def test_tag_table_gives_a_tag_evaluation(survey):
    path = survey.parent / "tags.csv"
    write_events(path, {"audio/north/x.wav": [Event("north", 0, 0)]}, as_tags=True)
    result = evaluate_files(survey, path)
    assert isinstance(result, TagEvaluation)
    assert (result.overall["tagging_precision"], result.overall["tagging_recall"]) == (1, 0.5)


def test_recordings_under_an_unknown_heading_are_not_merged(tmp_path):
    (tmp_path / "reference.csv").write_text("File ID,Start,End,Label\na.wav,1,2,knock\nb.wav,1,2,cough")
    (tmp_path / "detected.csv").write_text("File ID,Start,End,Label\nb.wav,1,2,knock\na.wav,1,2,cough")
    assert evaluate_files(tmp_path / "reference.csv", tmp_path / "detected.csv").overall["onset_f1"] == 0
