import pytest

from tfsed import Detector
from tfsed.audio import PartialAudioError, read_audio, write_wav


@pytest.mark.parametrize("method", ["detect", "tags", "scores"])
def test_progress_increases_to_one(scene_path, method):
    samples, sample_rate = read_audio(scene_path)
    for source in (scene_path, samples):
        fractions = []
        getattr(Detector(), method)(source, sample_rate=sample_rate, on_progress=fractions.append)
        assert fractions == sorted(fractions)
        assert fractions[-1] == pytest.approx(1)


def test_truncated_file_raises_with_the_result_for_the_rest(model_path, scene_path, tmp_path):
    samples, sample_rate = read_audio(scene_path)
    kept_count = int(2.5 * sample_rate)  # in the middle of a ring
    write_wav(tmp_path / "start.wav", samples[:kept_count], sample_rate)
    (tmp_path / "truncated.wav").write_bytes(scene_path.read_bytes()[: 2 * (kept_count - len(samples))])
    detector = Detector(model_path)

    def get_partial_result(method):
        with pytest.raises(PartialAudioError, match=r"truncated\.wav") as raised:
            method(tmp_path / "truncated.wav")
        return raised.value.partial_result

    expected = [event[:3] for event in detector.detect(tmp_path / "start.wav")]
    assert [label for label, _, _ in expected] == ["knock", "ring"]
    assert [event[:3] for event in get_partial_result(detector.detect)] == expected
    assert [event[:3] for event in detector.events(get_partial_result(detector.scores))] == expected
    assert set(get_partial_result(detector.tags)) == {"knock", "ring"}
