"""Reading a busy WebSocket from a plain thread, many frames at a time."""

import asyncio
from collections.abc import Generator

import aiohttp

_MOST_BYTES = 8 << 20  # In one list of frames, which bounds memory however far behind we are.
_LARGEST_FRAME = 16 << 20
_CONNECT_SECONDS = 15


def read_frames(url: str, seconds: float) -> Generator[list[bytes], None, None]:
    """Yield what has arrived every `seconds`, or sooner if it is much. Ends in a ConnectionError.

    Nothing is read while the caller works, so a slow caller slows the server down.
    """
    frames: list[bytes] = []
    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        reading = loop.create_task(_read(url, frames))
        while not reading.done():
            timer = loop.call_later(seconds, loop.stop)
            loop.run_forever()
            timer.cancel()
            yield frames
            frames.clear()
        raise ConnectionError(reading.result())


async def _read(url: str, frames: list[bytes]) -> str:
    """Append frames until the connection ends, and say why it did."""
    try:
        await _receive(url, frames)
        cause = "the server closed the connection"
    except aiohttp.WSServerHandshakeError as error:
        cause = f"the server answered with HTTP {error.status} and no stream"
    except (aiohttp.ClientError, aiohttp.WebSocketError, OSError) as error:
        cause = str(error) or "the server did not answer in time"
    asyncio.get_running_loop().stop()
    return cause


async def _receive(url: str, frames: list[bytes]) -> None:
    limit = aiohttp.ClientTimeout(total=_CONNECT_SECONDS)
    async with (
        aiohttp.ClientSession(timeout=limit, trust_env=True) as session,
        session.ws_connect(
            url,
            decode_text=False,
            max_msg_size=_LARGEST_FRAME,
            timeout=aiohttp.ClientWSTimeout(ws_close=0.2),
        ) as socket,
    ):
        size = 0
        while type(frame := (await socket.receive()).data) is bytes:
            size = size + len(frame) if frames else len(frame)
            frames.append(frame)
            if size >= _MOST_BYTES:
                asyncio.get_running_loop().stop()
                await asyncio.sleep(0)
        if isinstance(frame, aiohttp.WebSocketError):
            raise frame
