"""Explaining why a connection failed."""

import socket
import ssl


def describe_connection_error(error: BaseException | None) -> str:
    """Return the cause of a failed connection, as a predicate that follows the server's name."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"has a certificate that is not trusted ({error.verify_message}); "
            "to trust your own CA, set SSL_CERT_FILE to its certificate"
        )
    if isinstance(error, ssl.SSLError):
        return f"failed the TLS handshake ({error.reason}); check that the port uses TLS"
    if isinstance(error, socket.gaierror):
        return "cannot be reached (its host name does not resolve)"
    return f"cannot be reached ({getattr(error, 'strerror', None) or error})"


def diagnose_connection(host: str, port: int, *, verify_tls: bool, timeout_s: float) -> str | None:
    """Connect once, and return `describe_connection_error` of the failure, or None on success."""
    try:
        with socket.create_connection((host, port), timeout_s) as connection:
            if verify_tls:
                ssl.create_default_context().wrap_socket(connection, server_hostname=host).close()
    except OSError as error:
        return describe_connection_error(error)
    return None
