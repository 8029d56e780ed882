import asyncio
import shutil
import threading
from contextlib import contextmanager, suppress
from queue import Queue

import pytest

from uxpr_gpu.review.live import LiveRun
from uxpr_gpu.review.server import serve


@contextmanager
def serving(folder):
    addresses, loop = Queue(), asyncio.new_event_loop()
    task = loop.create_task(serve(LiveRun(folder), 0, addresses.put))

    def work():
        with suppress(asyncio.CancelledError):
            loop.run_until_complete(task)

    (thread := threading.Thread(target=work)).start()
    try:
        yield addresses.get(timeout=30)
    finally:
        loop.call_soon_threadsafe(task.cancel)
        thread.join()
        loop.close()


@pytest.fixture
def served(run):
    with serving(run) as address:
        yield address


@pytest.fixture
def stored(run, tmp_path):
    """A copy of the report's folder alone. It must need nothing else."""
    return (shutil.copytree(run / "report", tmp_path / "copy") / "index.html").as_uri()


@pytest.fixture(params=["stored", "served"])
def address(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def visit(browser):
    """Opens a tab, which may ask for nothing outside its own folder."""
    context, mishaps = browser.new_context(viewport={"width": 1366, "height": 680}), []
    context.set_default_timeout(20_000)

    def open_tab(address):
        page, own = context.new_page(), (address.rpartition("/")[0], "blob:", "data:")
        page.on("pageerror", mishaps.append)
        page.on("request", lambda r: r.url.startswith(own) or mishaps.append(r))
        page.goto(address)
        page.wait_for_selector("#bag[aria-busy=false]")
        return page

    yield open_tab
    context.close()
    assert not mishaps


@pytest.fixture
def page(visit, address):
    return visit(address)
