import os
import shutil

import pytest

from tfsed import Event, TfsedError
from tfsed.annotations import read_events, read_result_rows, write_events
from tfsed.review import apply_decisions, read_reviewed_events, write_raven_tables
from tfsed.review.decisions import Verdict
from tfsed.review.session import Answer, ConflictError
from tfsed.survey.archive import read_archive

ANSWERS = [
    Answer(Verdict.ACCEPTED, "knock", 1.9, 3.25),
    Answer(Verdict.RELABELED, '@12" pipe', 7, 8),
    Answer(Verdict.REJECTED, "knock", 3, 4),
]


@pytest.fixture
def session(open_session, markup):
    session = open_session()
    for index, answer in enumerate([*ANSWERS, Answer(Verdict.SKIPPED, markup, 9, 10)]):
        session.decide(index, answer)
    return session


def test_new_session_restores_decisions(session, open_session):
    restored = open_session()
    assert [restored.get_item(index)[1] for index in range(3)] == ANSWERS
    assert set(restored.count_verdicts().values()) == {1}


def test_read_reviewed_events_resolves_paths_after_move(session, tmp_path, tmp_path_factory):
    directory = shutil.move(tmp_path, tmp_path_factory.mktemp("moved") / "survey")
    pond = directory / "pond/20240501_235955.WAV"
    hill = directory / "hill/20240503_120000.WAV"
    reviewed = read_reviewed_events(directory / "found.reviewed.tsv")
    assert reviewed.accepted == [
        (pond, "knock", 1.9, 3.25, "knock", 0.9),
        (pond, '@12" pipe', 7, 8, "knock", 0.52),
    ]
    assert reviewed.rejected == [(hill, "knock", 3, 4, "knock", 0.7)]
    assert [event[:3] for event in reviewed.hard_negatives] == [(hill, "knock", 3), (pond, "knock", 7)]
    hill.unlink()
    with pytest.raises(TfsedError, match="missing"):
        read_reviewed_events(directory / "found.reviewed.tsv")


def test_only_accepted_rows_are_events_and_no_cell_is_a_formula(session):
    rows = read_result_rows(session.decisions_path)
    assert [row.event and row.event.label for row in rows] == ["knock", '@12" pipe', None, None]
    cells = session.decisions_path.read_text().replace("\n", "\t").split("\t")
    assert not [cell for cell in cells if cell.lstrip('"').startswith(("=", "@"))]


def test_decisions_table_is_refused_as_labels_and_as_detections(session):
    for read in (read_events, read_archive):
        with pytest.raises(TfsedError, match="review decisions"):
            read(session.decisions_path)


def test_two_sessions_merge_decisions_and_detect_conflicts(open_session):
    first = open_session()
    second = open_session()
    first.decide(0, ANSWERS[0])
    second.decide(2, ANSWERS[2])
    with pytest.raises(ConflictError):
        second.decide(0, ANSWERS[2])
    first.decide(1, ANSWERS[1])
    second.decide(0, None, expected=ANSWERS[0])
    assert [open_session().get_item(index)[1] for index in range(3)] == [None, *ANSWERS[1:]]


def test_failed_write_changes_nothing(session, monkeypatch):
    def raise_disk_full(_):
        raise OSError("No space left on device")

    content = session.decisions_path.read_bytes()
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        session.decide(0, None, expected=ANSWERS[0])
    assert session.decisions_path.read_bytes() == content
    assert session.get_item(0)[1] == ANSWERS[0]


def test_spreadsheet_edits_and_added_columns_are_kept(session):
    header, first, *_ = session.decisions_path.read_text().splitlines()
    first = first.replace("accepted", "Rejected").replace("2.0000", "2,0").replace("1.9000", "1,9")
    first = first.replace("3.2500", "3,25")
    text = f"{header}\tnotes\r\n{first}\tfaint\r\n\r\n".replace("\t", ";")
    session.decisions_path.write_text(text, "utf-16")
    session.decide(2, ANSWERS[2])
    rows = read_result_rows(session.decisions_path)
    assert [(row.extras["decision"], row.extras["notes"]) for row in rows] == [
        ("rejected", "faint"),
        ("rejected", ""),
    ]


def test_decisions_survive_new_detections(session, table, open_session):
    write_events(table, {"pond/20240501_235955.WAV": [Event("knock", 12, 13)]})
    later = open_session()
    later.decide(0, Answer(Verdict.ACCEPTED, "knock", 12, 13))
    assert len(read_result_rows(later.decisions_path)) == 5
    assert later.estimate_precision("knock")[0].reviewed_count == 1


def test_other_table_is_not_overwritten(open_session, table):
    with pytest.raises(TfsedError, match="not a table from `tfsed review`"):
        open_session(decisions_path=table)


def test_write_model_keeps_model_of_earlier_session(open_session):
    first = open_session(model="office")
    paths = [session.write_model({"knock": 0.5}) for session in (first, first, open_session(model="office"))]
    assert [path.stem for path in paths] == ["office-thresholds", "office-thresholds", "office-thresholds-2"]


def test_typed_label_takes_existing_spelling(open_session):
    session = open_session()
    session.decide(0, Answer(Verdict.RELABELED, " KNOCK ", 2, 3))
    assert session.get_item(0)[1] == Answer(Verdict.ACCEPTED, "knock", 2, 3)


def test_apply_decisions_corrects_archive(session, table, markup):
    archive = apply_decisions(read_archive(table), session.decisions_path)
    assert [recording.events for recording in archive.recordings] == [
        [Event("knock", 1.9, 3.25), Event('@12" pipe', 7, 8)],
        [Event(markup, 9, 10, 0.35)],
    ]


def test_write_raven_tables_exports_accepted_events(session, tmp_path):
    write_raven_tables(tmp_path / "raven", read_reviewed_events(session.decisions_path).accepted)
    [path] = (tmp_path / "raven").iterdir()
    assert path.name == "20240501_235955.selections.txt"
    assert read_events(path) == {
        "20240501_235955.WAV": [Event("knock", 1.9, 3.25, 0.9), Event('@12" pipe', 7, 8, 0.52)]
    }
