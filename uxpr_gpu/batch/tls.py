"""Keep one broken TLS connection from breaking the others of its thread.

When a read or write fails, Python leaves the error in OpenSSL's queue, and the next connection to
wait for data gets it as its own (CPython's gh-148594). Dask would then drop a healthy worker.
"""

import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from distributed import Security


class IsolatingSecurity(Security):
    """Dask's TLS settings, with sockets that leave no error behind."""

    def get_connection_args(self, role: str) -> dict[str, Any]:
        return _isolated(super().get_connection_args(role))

    def get_listen_args(self, role: str) -> dict[str, Any]:
        return _isolated(super().get_listen_args(role))


def _clearing_errors(method: Callable[..., Any]) -> Any:
    def call(*arguments: Any, **options: Any) -> Any:
        try:
            return method(*arguments, **options)
        except OSError as error:
            if not isinstance(error, ssl.SSLError):  # With those, Python clears the queue itself.
                with suppress(ssl.SSLError):
                    ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("none such")
            raise

    return call


class _Socket(ssl.SSLSocket):
    do_handshake = _clearing_errors(ssl.SSLSocket.do_handshake)
    read = _clearing_errors(ssl.SSLSocket.read)
    send = _clearing_errors(ssl.SSLSocket.send)


def _isolated(arguments: dict[str, Any]) -> dict[str, Any]:
    if context := arguments["ssl_context"]:
        context.sslsocket_class = _Socket
    return arguments


def dask_setup(_server: object) -> None:
    """Do the same in a scheduler or worker that was started with `--preload` and this module."""
    ssl.SSLContext.sslsocket_class = _Socket
