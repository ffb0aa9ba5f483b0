"""The JSON endpoints of the review page. Audio is addressed by an item's index, and never by a path."""

import io
import os
import secrets
import tempfile
import zipfile
from functools import cache
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import msgspec
import numpy as np
from flask import Blueprint, Response, abort, request, send_file

from tfsed.errors import TfsedError
from tfsed.review.catalog import Selection
from tfsed.review.media import render_media
from tfsed.review.results import format_raven_tables, read_reviewed_events
from tfsed.review.session import Answer, ReviewSession, Status
from tfsed.survey import format_timestamp

if TYPE_CHECKING:
    from tfsed.review.search_job import SearchJob
    from tfsed.review.similarity import SimilaritySearch

_QUEUE_LENGTH = 2  # The item to show, and the one to prefetch.
_MAX_SAMPLE_RATE = 48_000

T = TypeVar("T")


class _QueueRequest(msgspec.Struct):
    status: Status = "unreviewed"
    after: int = -1  # The position of the last item that was shown.
    search: int | None = None


class _MediaRequest(msgspec.Struct):
    context_s: Annotated[float, msgspec.Meta(gt=0, le=30)] = 1.5


class _DecisionRequest(msgspec.Struct):
    answer: Answer | None
    expected: Answer | None


class _SearchRequest(msgspec.Struct):
    label: str
    index: int | None = None  # Without it, the body is an audio file.
    onset: float = 0.0
    offset: float = 0.0


def to_json_response(content: object, status: int = HTTPStatus.OK) -> Response:
    """Encode `content` as JSON. Bytes become Base64."""
    return Response(msgspec.json.encode(content), status, mimetype="application/json")


def create_api(
    session: ReviewSession, channel: int | None, cache_directory: str | os.PathLike | None
) -> Blueprint:
    """Create the endpoints of one review. The arguments are those of `create_app`."""
    api = Blueprint("api", __name__)
    session_id = secrets.token_hex(8)
    jobs: list[SearchJob] = []

    @api.before_request
    def check_session() -> None:
        """Indices are valid only in the process that gave them out, so a change must name that process."""
        stated_id = request.headers.get("X-Review-Session", session_id if request.method == "GET" else None)
        if stated_id != session_id:
            abort(HTTPStatus.GONE, "the server was restarted; reload the page")

    @api.get("/archive")
    def get_archive() -> Response:
        return to_json_response(_describe_archive(session) | {"session_id": session_id})

    @api.get("/queue")
    def get_queue() -> Response:
        options = _parse_query(_QueueRequest)
        indices = (
            session.select(_parse_query(Selection))
            if options.search is None
            else get_job(options.search).indices
        )
        if indices is None:
            raise TfsedError("the search has not finished")
        mask = session.match_status(indices, options.status, is_search=options.search is not None)
        positions = np.flatnonzero(mask)
        positions = positions[positions > options.after]
        items = [
            _describe_item(session, int(indices[position])) | {"position": int(position)}
            for position in positions[:_QUEUE_LENGTH]
        ]
        return to_json_response(
            {"items": items, "remaining": len(positions), "counts": session.count_verdicts()}
        )

    @api.get("/items/<int:index>")
    def get_item(index: int) -> Response:
        return to_json_response(_describe_item(session, index))

    @api.get("/items/<int:index>/media")
    def get_media(index: int) -> Response:
        (recording, event, _), answer = session.get_item(index)
        media = render_media(
            recording.path,
            min(event.onset, (answer or event).onset),
            max(event.offset, (answer or event).offset),
            context_s=_parse_query(_MediaRequest).context_s,
            max_sample_rate=session.model.spec.sample_rate if session.model else _MAX_SAMPLE_RATE,
            channel=channel,
        )
        return to_json_response(media._asdict())

    @api.put("/items/<int:index>/decision")
    def put_decision(index: int) -> Response:
        body = msgspec.json.decode(request.get_data(), type=_DecisionRequest)
        session.decide(index, body.answer, expected=body.expected)
        return get_item(index)

    @api.get("/precision")
    def get_precision() -> Response:
        return to_json_response(
            [point._asdict() for point in session.estimate_precision(request.args["label"])]
        )

    @api.post("/model")
    def post_model() -> Response:
        path = session.write_model(msgspec.json.decode(request.get_data(), type=dict[str, float]))
        return to_json_response({"path": _to_text(path)})

    @api.get("/raven")
    def get_raven_tables() -> Response:
        if not session.decisions_path.exists():
            raise TfsedError("there are no accepted events to export")
        reviewed = read_reviewed_events(session.decisions_path, audio_directory=session.audio_directory)
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, table in format_raven_tables(reviewed.accepted).items():
                archive.writestr(_to_text(name), table)
        content.seek(0)
        return send_file(content, "application/zip", as_attachment=True, download_name="raven.zip")

    @cache
    def get_search() -> "SimilaritySearch":
        from tfsed.review.similarity import SimilaritySearch

        return SimilaritySearch(session.model, cache_directory=cache_directory, channel=channel)

    def get_job(search_id: int) -> "SearchJob":
        if not 0 <= search_id < len(jobs):
            abort(HTTPStatus.NOT_FOUND, "there is no such search")
        return jobs[search_id]

    @api.post("/searches")
    def post_search() -> Response:
        job = _start_search(session, get_search(), _parse_query(_SearchRequest))
        jobs.append(job)
        return to_json_response({"id": jobs.index(job)})

    @api.get("/searches/<int:search_id>")
    def get_search_status(search_id: int) -> Response:
        job = get_job(search_id)
        progress = {"finished_count": job.finished_count, "recording_count": job.recording_count}
        error = job.error and _to_text(job.error)
        return to_json_response(
            {"label": job.label, "is_done": job.indices is not None, "error": error} | progress
        )

    @api.delete("/searches/<int:search_id>")
    def cancel_search(search_id: int) -> Response:
        get_job(search_id).cancel()
        return to_json_response({})

    return api


def _parse_query(struct_type: type[T]) -> T:
    return msgspec.convert(request.args.to_dict(), struct_type, strict=False)


def _to_text(name: object) -> str:
    """A file name need not be valid Unicode."""
    return str(name).encode(errors="replace").decode()


def _describe_archive(session: ReviewSession) -> dict[str, Any]:
    recordings = session.archive.recordings
    spec = session.model.spec if session.model else None
    thresholds = zip(spec.labels, spec.decoding, strict=True) if spec else ()
    return {
        "name": _to_text(session.archive.source.resolve().name),
        "decisions_path": _to_text(session.decisions_path),
        "labels": session.get_labels(),
        "sites": sorted({_to_text(recording.metadata.site) for recording in recordings} - {""}),
        "has_times": any(recording.metadata.start for recording in recordings),
        "thresholds": [(label, rule.threshold) for label, rule in thresholds],
    }


def _describe_item(session: ReviewSession, index: int) -> dict[str, Any]:
    (recording, event, origin), answer = session.get_item(index)
    return event._asdict() | {
        "index": index,
        "origin": origin,
        "name": _to_text(recording.name),
        "site": _to_text(recording.metadata.site),
        "time": format_timestamp(recording.metadata.get_time(event.onset)),
        "answer": answer,
    }


def _start_search(session: ReviewSession, search: "SimilaritySearch", options: _SearchRequest) -> "SearchJob":
    from tfsed.review.search_job import SearchJob

    label = session.normalize_label(options.label)
    if options.index is not None:
        origin = session.get_item(options.index)[0].recording.path, (options.onset, options.offset)
        return SearchJob(session, search, search.embed_example(*origin), label, origin)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "clip")
        path.write_bytes(request.get_data())
        try:
            example = search.embed_example(path)
        except TfsedError as error:
            raise TfsedError(str(error).replace(str(path), "the clip")) from None
    return SearchJob(session, search, example, label)
