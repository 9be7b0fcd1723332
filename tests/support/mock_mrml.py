"""An MRML server on loopback that says whatever a test wants, with GIFT's habits by default."""

import socketserver
import threading
from contextlib import contextmanager, suppress

from lxml import etree

from pitviper.mrml.address import ServerAddress


def gift_reply(body):
    stamp = '<cui-time-stamp calendar-time="now"/>'
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<mrml x="">{stamp}{body}{stamp}</mrml>\n'.encode()


def result_list(*hits):
    """Each is an image's URL, its thumbnail's and its score. As in GIFT, nothing is escaped."""
    elements = "".join(
        f'<query-result-element calculated-similarity="{score}" image-location="{image}" '
        f'thumbnail-location="{thumbnail}"/>'
        for image, thumbnail, score in hits
    )
    return f"<query-result><query-result-element-list>{elements}</query-result-element-list></query-result>"


GIFT = {
    "open-session": '<acknowledge-session-op session-id="7"/>',
    "configure-session": '<acknowledge-session-op session-id="7"/>',
    "delete-session": '<acknowledge-session-op session-id="7"/>',
    "get-collections": '<collection-list><collection collection-id="c-0-40" collection-name="photos" '
    'cui-number-of-images="3" cui-base-dir="/home/gift"/></collection-list>',
    "get-algorithms": '<algorithm-list><algorithm algorithm-id="adefault" algorithm-type="a-cidf" '
    'collection-id="c-0-40"><algorithm algorithm-id="sub1" algorithm-type="sub1"/></algorithm>'
    "</algorithm-list>",
    "query-step": result_list(),
}


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        message = b""
        while not message.endswith(b"</mrml>") and (chunk := self.request.recv(1 << 16)):
            message += chunk
        root = etree.fromstring(message)
        self.server.heard.append(root)
        reply = self.server.replies[root[0].tag]
        with suppress(OSError):
            reply = reply(self.request, root[0]) if callable(reply) else reply
            self.request.sendall(gift_reply(reply) if isinstance(reply, str) else reply or b"")


@contextmanager
def mock_mrml(**replies):
    """A reply is the text inside <mrml>, bytes to send as they are, or a function of the socket and the
    request that gives either. One that waits should wait for `server.ended`."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Handler) as server:
        server.replies = GIFT | {name.replace("_", "-"): reply for name, reply in replies.items()}
        server.heard, server.ended = [], threading.Event()
        server.address = ServerAddress(*server.server_address)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.ended.set()
            server.shutdown()
