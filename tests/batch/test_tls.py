import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from uxpr_gpu.batch.tls import IsolatingSecurity


def connected(security, stack):
    """Return both ends of a TLS connection on loopback."""
    calling = security.get_connection_args("client")["ssl_context"]
    listening = security.get_listen_args("scheduler")["ssl_context"]
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as thread:
        client = thread.submit(calling.wrap_socket, socket.create_connection(server.getsockname()))
        accepted = listening.wrap_socket(server.accept()[0], server_side=True)
        return stack.enter_context(accepted), stack.enter_context(client.result())


@pytest.mark.parametrize("end", [0, 1])
def test_a_broken_connection_leaves_its_neighbour_waiting_for_data(end):
    security = IsolatingSecurity.temporary()
    with ExitStack() as stack:
        (healthy, _), ends = connected(security, stack), connected(security, stack)
        ends[1 - end].close()
        with pytest.raises(OSError):
            while True:
                ends[end].send(b"x")
        healthy.setblocking(False)
        with pytest.raises(ssl.SSLWantReadError):
            healthy.recv(1)
