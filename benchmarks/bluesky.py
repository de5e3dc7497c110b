"""The Bluesky source on one core, from a local Jetstream to the store, beside a plain loop.

The events are simulated: made-up posts in Jetstream's layout, sent as fast as they are read.
Times run from the first frame to the last, so they leave out each program's start.
"""

import json
import os
import random
import socket
import struct
import sys
import tempfile
import threading
import time
from pathlib import Path

from websockets.server import ServerProtocol

from benchmarks.harness import PEER_PYTHON, ROOT, Cost, heading, row, time_process

TARGET = 20_000  # Events a second.
START = 1_782_864_000  # 2026-07-01T00:00:00Z
EVENTS_PER_SECOND = 50  # On the stream's own clock, as on Bluesky.
NAMES = ["alder", "birch", "cedar", "dogwood"]
_WORDS = (
    "the a and of to in is it that this for on was with my you just so but not have today people "
    "think really good bad great awful love hate new time game coffee cat art vote debate plan ✨"
)
_IMAGE = {"$type": "blob", "ref": {"$link": "b" * 59}, "mimeType": "image/jpeg", "size": 119_635}
_PAGE = {"uri": "https://example.org/" + "p" * 50, "title": "t" * 60, "description": "d" * 140}
_LINK = {"$type": "app.bsky.richtext.facet#link", "uri": _PAGE["uri"]}
_ATTACHMENTS = {
    "embed": {"$type": "app.bsky.embed.external", "external": _PAGE | {"thumb": _IMAGE}},
    "facets": [{"features": [_LINK], "index": {"byteStart": 0, "byteEnd": 31}}],
}


def templates(named_share):
    """Frames with a place for the time and the post's key. A tenth are deletions.

    As in a real sample, half are replies, two in seven have a link, and the mean is near 800 bytes.
    """
    chance, words, frames = random.Random(0), _WORDS.split(), []
    for number in range(5_000):
        text = chance.choices(words, k=chance.randint(4, 45))
        if chance.random() < named_share:
            text.insert(chance.randrange(len(text)), chance.choice(NAMES).title())
        link = {
            "cid": "bafyrei" + "q" * 52,
            "uri": f"at://did:plc:{'r' * 24}/app.bsky.feed.post/3m",
        }
        record = {"$type": "app.bsky.feed.post", "createdAt": "2026-07-02T00:00:00.000Z"}
        record |= {"langs": ["en"], "text": " ".join(text)}
        record |= {"reply": {"parent": link, "root": link}} if number % 2 else {}
        record |= _ATTACHMENTS if number % 7 < 2 else {}
        commit = {"rev": "3mptbypcq372f", "collection": "app.bsky.feed.post", "rkey": "%013x"}
        created = {"operation": "create", "record": record, "cid": link["cid"]}
        commit |= created if number % 10 else {"operation": "delete"}
        event = {"did": f"did:plc:{number:024x}", "time_us": 0, "kind": "commit", "commit": commit}
        text = json.dumps(event, separators=(",", ":"), ensure_ascii=False)
        frames.append(text.replace('"time_us":0', '"time_us":%d').encode())
    return frames


def serve(listener, frames, events):
    """Send one client the events. Frames are written by hand, or the server would be the limit."""
    connection, _ = listener.accept()
    protocol = ServerProtocol()
    while not (requests := protocol.events_received()):
        protocol.receive_data(connection.recv(65_536))
    protocol.send_response(protocol.accept(requests[0]))
    connection.sendall(b"".join(protocol.data_to_send()))
    for first in range(0, events + 1, 1_000):
        parts = []
        for number in range(first, min(first + 1_000, events + 1)):
            time_us = START * 10**6 + number * 10**6 // EVENTS_PER_SECOND
            payload = frames[number % len(frames)] % (time_us, number)
            parts += struct.pack("!BBH", 0x81, 126, len(payload)), payload
        connection.sendall(b"".join(parts))
    connection.sendall(b"\x88\x02\x03\xe8")
    connection.recv(1)
    connection.close()


def measure(argv, frames, events):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=(listener, frames, events), daemon=True).start()
        url = f"ws://127.0.0.1:{listener.getsockname()[1]}/subscribe"
        whole = time_process(*argv, url, events, env={"no_proxy": "127.0.0.1"})
    seconds, cpu_seconds, mentions = whole.output.split()
    return Cost(float(seconds), float(cpu_seconds), whole.peak_mb, mentions)


def follow(url, events):
    """Run the whole embedded monitor until it has the last event, and print what that took."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    from pollwatch.race import parse_race
    from pollwatch.store.author_key import author_key
    from pollwatch.store.db import Store
    from pollwatch.store.sources import read_sources
    from pollwatch.store.windows import read_windows, refresh_windows
    from pollwatch.stream.embedded import run_live
    from pollwatch.stream.sources import bluesky  # noqa: F401  (Loaded before the clock starts.)

    with tempfile.TemporaryDirectory() as folder:
        tables = "".join(f'[[candidates]]\nname = "{name}"\n' for name in NAMES)
        source = f'[[sources]]\nkind = "bluesky"\nhosts = ["{url}"]\nrewind_hours = 24'
        race = parse_race(f'name = "Simulated"\n{tables}{source}', Path(folder))
        store, stop = Store(race.folder), threading.Event()
        _warm_up(race, author_key(store))
        arguments = race, store, [], [], [], stop, lambda: START + 86_400
        monitor = threading.Thread(target=run_live, args=arguments)
        monitor.start()
        began, cpu, reached = time.perf_counter(), time.process_time(), 0
        while reached < START + events // EVENTS_PER_SECOND:
            time.sleep(0.02)
            with store.read() as db:
                reached = max((s.reached or 0 for s in read_sources(db).values()), default=0)
        with store.write() as db:
            refresh_windows(db, race.names)
            mentions = read_windows(db)["posts"].sum()
        print(time.perf_counter() - began, time.process_time() - cpu, mentions)
        stop.set()
        monitor.join()


def _warm_up(race, key):
    """Load the compiled kernels."""
    from pollwatch.inputs.posts import Report, read_records
    from pollwatch.stream.batch import Batch, Receipt
    from pollwatch.stream.enrich import Enricher

    events = [json.loads(frame % (START * 10**6, 0)) for frame in templates(1)[:10]]
    Enricher(race, key)(Batch(Receipt(), read_records(events, "", Report())))


def main():
    heading("Bluesky on one core (simulated events)")
    ours = [sys.executable, "-m", "benchmarks.bluesky"]
    peer = [PEER_PYTHON, ROOT / "benchmarks" / "bluesky_peers.py", ",".join(NAMES)]
    peaks, slowest = {}, float("inf")
    for events, share in ((200_000, 0.02), (2_000_000, 0.02), (100_000, 0.5)):
        frames = templates(share)
        cost = measure(ours, frames, events)
        theirs = measure(peer, frames, events) if events <= 200_000 else None
        if theirs and theirs.output != cost.output:
            raise RuntimeError(f"We found {cost.output} mentions, and the peer {theirs.output}.")
        peaks[events], slowest = cost.peak_mb, min(slowest, events / cost.seconds)
        note = (
            f"{events / cost.seconds:,.0f} a second; {events / cost.cpu_seconds:,.0f} a CPU second"
        )
        note += f" (peer {events / theirs.cpu_seconds:,.0f})" if theirs else ""
        case = f"{events:,} events, {share:.0%} name a candidate"
        row(case, cost, "websockets, json, re, VADER", theirs, note)
    growth = peaks[2_000_000] / peaks[200_000] - 1
    print(f"\nTarget of {TARGET:,} events a second: {'met' if slowest >= TARGET else 'MISSED'}.")
    print(f"Ten times the events change the peak memory by {growth:+.0%}.")


if __name__ == "__main__":
    follow(sys.argv[1], int(sys.argv[2])) if len(sys.argv) > 1 else main()
