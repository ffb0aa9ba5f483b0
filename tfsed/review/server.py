"""A web server for one review, reachable only from this machine and only by its own page."""

import os
import socket
from http import HTTPStatus
from importlib.resources import files

import msgspec
from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from tfsed.errors import TfsedError
from tfsed.review.api import create_api, to_json_response
from tfsed.review.session import ConflictError, ReviewSession

DEFAULT_PORT = 8642
MAX_UPLOAD_BYTES = 50_000_000
_ADDRESS = "127.0.0.1"
_ALLOWED_HOSTS = [_ADDRESS, "localhost"]
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src blob:; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(
    session: ReviewSession, *, channel: int | None = None, cache_directory: str | os.PathLike | None = None
) -> Flask:
    """Create the review page's WSGI application.

    Args:
        session: The review.
        channel: The channel to show, play and search, or None for a mix.
        cache_directory: Where a search caches embeddings. By default it is in the user's cache directory.

    Returns:
        The application. It refuses any request for another host or from another origin.
    """
    app = Flask(__name__)
    app.config.update(TRUSTED_HOSTS=_ALLOWED_HOSTS, MAX_CONTENT_LENGTH=MAX_UPLOAD_BYTES)
    app.before_request(_check_origin)
    app.register_blueprint(create_api(session, channel, cache_directory), url_prefix="/api")

    @app.get("/")
    def get_page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/static/drawing.js")
    def get_drawing_script() -> Response:
        return Response(files("tfsed.report").joinpath("drawing.js").read_bytes(), mimetype="text/javascript")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_SECURITY_HEADERS)
        if request.path.endswith(".js") and response.status_code == HTTPStatus.OK:
            response.mimetype = "text/javascript"  # The Windows registry may say text/plain.
        return response

    for error_type in (TfsedError, OSError, msgspec.DecodeError, HTTPException):
        app.register_error_handler(error_type, _format_error)
    return app


def create_server(app: Flask, port: int | None = None) -> BaseWSGIServer:
    """Bind a threaded server to the loopback interface.

    Args:
        app: From `create_app`.
        port: The TCP port, or 0 for any. By default it is `DEFAULT_PORT`, or any if that is in use.

    Returns:
        The server. Its `port` is the bound port, and `serve_forever` runs it.
    """
    if port is not None and not 0 <= port <= 65535:
        raise TfsedError(f"`port` must be from 0 to 65535. Received: port={port}")
    try:
        listener = socket.create_server((_ADDRESS, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return create_server(app, 0)
        raise TfsedError(f"cannot listen on port {port}: {error.strerror}") from None
    with listener:
        bound_port = listener.getsockname()[1]
        return make_server(
            _ADDRESS, bound_port, app, threaded=True, request_handler=_RequestHandler, fd=listener.fileno()
        )


class _RequestHandler(WSGIRequestHandler):
    disable_nagle_algorithm = True

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Log no successful or refused request: the page shows each error."""


def _check_origin() -> None:
    """Another site's page may link to this one, and do nothing else."""
    origin = request.headers.get("Origin")
    is_foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")
    is_link = request.path == "/" and request.headers.get("Sec-Fetch-Mode") == "navigate"
    if (origin is not None and origin != f"http://{request.host}") or (is_foreign and not is_link):
        abort(HTTPStatus.FORBIDDEN, "requests from other origins are refused")


def _format_error(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return to_json_response({"error": error.description}, error.code or HTTPStatus.BAD_REQUEST)
    status = HTTPStatus.INTERNAL_SERVER_ERROR if isinstance(error, OSError) else HTTPStatus.BAD_REQUEST
    message = str(error).encode(errors="replace").decode()
    return to_json_response(
        {"error": message}, HTTPStatus.CONFLICT if isinstance(error, ConflictError) else status
    )
