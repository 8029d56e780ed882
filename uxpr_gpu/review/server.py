"""Serve a run to its reviewer's browser, on loopback only, and with a token in every path."""

import asyncio
import json
import secrets
import zlib
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError
from tornado import httpserver, netutil, web

from uxpr_gpu.errors import SetupError, UxprError
from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.extract.tree import SegmentTree, build_tree
from uxpr_gpu.results.hdf5 import damage_to, open_file, read_segments
from uxpr_gpu.results.marks.store import Conflict, Review
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.review.details import bag_details
from uxpr_gpu.review.device_views import draw_device
from uxpr_gpu.review.live import LiveRun
from uxpr_gpu.review.volume import propose, voxels_of

_LOCAL_HOSTS = ("localhost", "127.0.0.1", "[::1]")  # at any port, as a tunnel may use another
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'unsafe-inline'; style-src "
    "'unsafe-inline'; img-src 'self' data: blob:; connect-src 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


async def serve(live: LiveRun, port: int, announce: Callable[[str], object]) -> None:
    """Serve until cancelled. Port 0 takes a free one."""
    token = secrets.token_urlsafe(24)
    routes: Any = [(r"/([^/]*)/?([a-z]*)/?([0-9a-f]*)", _Handler, {"live": live, "token": token})]
    application = web.Application(routes, log_function=lambda _: None, compress_response=True)
    try:
        sockets = netutil.bind_sockets(port, "127.0.0.1")
    except OSError as error:
        raise SetupError(f"Port {port}: {error.strerror}. Choose another with --port.") from None
    server = httpserver.HTTPServer(application, max_body_size=2**20)
    server.add_sockets(sockets)
    try:
        announce(f"http://127.0.0.1:{sockets[0].getsockname()[1]}/{token}/")
        await asyncio.Event().wait()
    finally:
        server.stop()
        await server.close_all_connections()


class _Refusal(Exception):
    """Its arguments are the status, and the words for the reviewer."""


class _Handler(web.RequestHandler):
    def initialize(self, live: LiveRun, token: str) -> None:
        self.live, self.token = live, token

    def set_default_headers(self) -> None:
        for name, value in _HEADERS.items():
            self.set_header(name, value)

    def compute_etag(self) -> None:
        return None

    async def get(self, token: str, action: str, bag: str) -> None:
        await self._answer(token, lambda: self._read(action, bag))

    async def post(self, token: str, action: str, bag: str) -> None:
        await self._answer(token, lambda: self._save(action, bag))

    async def _answer(self, token: str, work: Callable[[], str | bytes | dict]) -> None:
        try:
            self._admit(token)
            self.write(await asyncio.to_thread(work))
        except (_Refusal, UxprError, OSError) as error:
            status, cause = error.args if isinstance(error, _Refusal) else (500, str(error))
            self.set_status(status)
            self.set_header("Content-Type", "text/plain; charset=utf-8")
            self.write(cause)

    def _admit(self, token: str) -> None:
        host, origin = self.request.host, self.request.headers.get("Origin")
        is_local = self.request.host_name in _LOCAL_HOSTS
        if not is_local or origin not in (None, f"http://{host}"):
            raise _Refusal(403, "Only pages of this server, at localhost, may use it.")
        if not secrets.compare_digest(token.encode(), self.token.encode()):
            raise _Refusal(403, "Open the whole address that `uxpr review` printed last.")

    def _read(self, action: str, bag: str) -> str | bytes | dict:
        if not action:
            return self.live.page(base=f"/{self.token}/")
        if action == "changes":
            return self.live.changes(int(self._numbers("since", ())))
        path = self.live.run.file_of(self._outcome(bag))
        if action == "details":
            with damage_to(path), open_file(path) as file:
                return bag_details(file)
        segments = _segments(path, bag)
        if action == "voxels":
            levels, corner_mm, spacing_mm = voxels_of(segments)
            grid = levels.shape, corner_mm.tolist(), spacing_mm.tolist()
            self.set_header("X-Grid", json.dumps(grid))
            self.set_header("Content-Type", "application/octet-stream")
            self.set_header("Content-Encoding", "gzip")
            return zlib.compress(np.ascontiguousarray(levels).data, 1, wbits=31)
        if action == "closeup":
            box = self._numbers("box", (2, 3)).clip(0, segments.scan_shape)
            self.set_header("Content-Type", "image/jpeg")
            return draw_device(segments, _tree(path, bag), box)
        if action == "proposals":
            boxes, best = propose(segments, _tree(path, bag), self._numbers("point", (3,)))
            return {"boxes": boxes, "best": best}
        raise _Refusal(404, "There is no such page.")

    def _save(self, action: str, bag: str) -> dict:
        if action != "review":
            raise _Refusal(404, "There is no such page.")
        outcome = self._outcome(bag)
        try:
            review = Review.model_validate_json(self.request.body)
            return self.live.save(outcome, review)
        except ValidationError as error:
            raise _Refusal(400, f"{error.errors()[0]['msg']}.") from None
        except Conflict:
            raise _Refusal(409, "It was changed in another window. Look at it again.") from None

    def _outcome(self, bag: str) -> Outcome:
        if outcome := self.live.outcome(bag):
            return outcome
        raise _Refusal(404, "Its result has been replaced or removed.")

    def _numbers(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        try:
            numbers = np.array(self.get_argument(name, "").split(","), float).reshape(shape)
            return np.asarray_chkfinite(numbers).clip(-1e6, 1e9)
        except ValueError:
            raise _Refusal(400, f"'{name}' is not a list of the right numbers.") from None


@lru_cache(4)
def _segments(path: Path, _result_id: str) -> Segments:
    with damage_to(path), open_file(path) as file:
        return read_segments(file)


@lru_cache(2)
def _tree(path: Path, result_id: str) -> SegmentTree:
    return build_tree(_segments(path, result_id))
