"""An HTTP proxy on the loopback interface, which sends everything to one scripted server."""

import select
import socket
import socketserver
import threading
from base64 import b64encode
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        proxy, received = self.server, b""
        while b"\r\n\r\n" not in received and (more := self.request.recv(2**16)):
            received += more
        proxy.requests.append(received.partition(b" HTTP/")[0].decode())
        if proxy.login and b64encode(proxy.login.encode()) not in received:
            self.request.sendall(b"HTTP/1.1 407 Who?\r\nContent-Length: 0\r\n\r\n")
            return
        with socket.create_connection(("127.0.0.1", proxy.target_port)) as target:
            if received.startswith(b"CONNECT"):
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                target.sendall(received)
            _pipe(self.request, target)


def _pipe(one, other):
    with suppress(OSError):
        while True:
            for source in select.select([one, other], [], [])[0]:
                if not (data := source.recv(2**16)):
                    return
                (other if source is one else one).sendall(data)


@contextmanager
def proxy_to(server, login=None):
    """`address` is host:port, and `requests` has the method and target of each connection."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as proxy:
        proxy.daemon_threads = True
        proxy.target_port, proxy.login, proxy.requests = urlsplit(server.url).port, login, []
        proxy.address = f"127.0.0.1:{proxy.server_address[1]}"
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
