"""The page in Firefox, driven through WebDriver BiDi, as Playwright needs a build of its own."""

import asyncio
import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from tornado.websocket import websocket_connect

from tests.toys import rows_of

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
ENTER = "\ue007"


@pytest.fixture
def firefox(tmp_path):
    if not FIREFOX:
        pytest.skip("Firefox is not installed")
    (profile := tmp_path / "profile").mkdir()
    command = FIREFOX, "--headless", "--profile", profile, "--remote-debugging-port", "0"
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield next(filter(None, (re.search(r"ws://\S+", line) for line in process.stderr)))[0]
        finally:
            process.terminate()


async def review(firefox, address, is_served):
    socket, numbers = await websocket_connect(f"{firefox}/session"), count()

    async def send(method, **params):
        await socket.write_message(
            json.dumps({"id": next(numbers), "method": method, "params": params})
        )
        answer = json.loads(await socket.read_message())
        assert answer["type"] == "success", answer
        return answer["result"]

    async def until(condition):
        pause = "await new Promise((resolve) => setTimeout(resolve, 20))"
        script = f"(async () => {{ while (!({condition})) {pause}; }})()"
        found = await send("script.evaluate", expression=script, target=tab, awaitPromise=True)
        assert found["type"] == "success", found

    async def press(keys):
        actions = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        await send(
            "input.performActions", **tab, actions=[{"type": "key", "id": "k", "actions": actions}]
        )

    await send("session.new", capabilities={})
    tab = await send("browsingContext.create", type="tab")
    tab = {"context": tab["context"]}
    await send("browsingContext.navigate", **tab, url=address, wait="complete")
    await until("bag")
    await press(f"/bag2{ENTER}")
    await until("bag?.name === 'lane0/bag2.nii' && $('closeup').naturalWidth")
    await press(f"reTorch{ENTER}b0{ENTER}")
    if is_served:
        await until("bag.voxels")
        await press("m")
        await until("bag.draft")
        await press("\ue00c")  # Escape
    await until("$('closeup').getBoundingClientRect().width > 300")
    await press("f")
    await until("!$('end').hidden && !pending.size")
    await send("browsingContext.reload", **tab, wait="complete")
    await until("bag")
    await press("/torch")
    await until("$('search').value === 'torch' && $('bags').textContent.includes('✓ 1')")
    socket.close()


def test_a_bag_is_reviewed(firefox, address, run):
    is_served = address.startswith("http")
    with ThreadPoolExecutor() as thread:  # Playwright may be using this thread's loop.
        thread.submit(
            asyncio.run, asyncio.wait_for(review(firefox, address, is_served), 60)
        ).result()
    if is_served:
        rows = [(row["class"], row["z_start"] == "0") for row in rows_of(run / "review.csv")]
        assert rows == [("other thing", False), ("torch", True)]
