"""From Kafka to stored windows, beside Faust and Quix Streams on the same broker. Linux only.

Each program is started and warmed up, and is then held still while its topic is filled. The clock
runs from its release until it has finished: for us, until InfluxDB has every window.
"""

import os
import signal
import statistics
import subprocess
import tempfile
import time
from contextlib import chdir, closing, contextmanager
from pathlib import Path
from threading import Event

import polars as pl
from msgspec.structs import replace

from benchmarks.harness import PEER_PYTHON, ROOT, Cost, heading, need_shared, row
from pollwatch.offline.poll_import import import_polls
from pollwatch.offline.remote import Publisher, await_workers
from pollwatch.offline.simulate import write_race
from pollwatch.offline.train import train
from pollwatch.race import load_race
from pollwatch.store.db import Store
from pollwatch.stream.batch import FROM_FILES, Batch
from pollwatch.stream.importing import file_batches, import_files
from pollwatch.stream.replay import score_replay
from pollwatch.stream.stack.collector import send_files
from pollwatch.stream.stack.points import open_points
from pollwatch.stream.stack.producer import Sender
from pollwatch.times import DAY, HOUR
from tests.stack.fake_grafana import FakeGrafana
from tests.stack.servers import InfluxDb, Kafka, Process, wait_for
from tests.stack.site import Site, assignment

PEERS = ROOT / "benchmarks" / "stack_peers.py"
FAUST_POSTS = 20_000  # All of them would take it minutes.


def cpu_seconds(program):
    fields = Path(f"/proc/{program.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_mb(program):
    status = Path(f"/proc/{program.process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def measure(programs, fill, finish):
    """The cost of all the programs together, and each one's CPU seconds."""
    for program in programs:
        program.process.send_signal(signal.SIGSTOP)
    fill()
    before, start = [cpu_seconds(program) for program in programs], time.perf_counter()
    for program in programs:
        program.process.send_signal(signal.SIGCONT)
    finish()
    seconds = time.perf_counter() - start
    used = [cpu_seconds(program) - at for program, at in zip(programs, before, strict=True)]
    return Cost(seconds, sum(used), max(map(peak_mb, programs))), used


@contextmanager
def deployment(servers):
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(FakeGrafana()) as grafana,
        closing(Site(Path(folder), *servers, grafana)) as site,
    ):
        site.env |= {"POLLWATCH_KAFKA_SESSION_SECONDS": "300", "POLLWATCH_KAFKA_PARTITIONS": "8"}
        os.environ.update(site.env)
        yield site


def time_peer(servers, race, name, posts):
    """The peer's cost for one post."""
    with deployment(servers) as site, chdir(site.folder):
        topic = f"{name}-{time.time_ns()}"
        site.topics(race).posts.cluster.create({topic: {"num_partitions": 4}})

        def load(some):
            some.write_ndjson("posts.jsonl")
            command = [PEER_PYTHON, PEERS, "load", site.kafka.address, topic, "posts.jsonl"]
            subprocess.run(command, check=True)

        argv = [PEER_PYTHON, PEERS, name, site.kafka.address, topic, posts.height]
        site.processes.append(peer := Process(argv, site.folder / "peer.log").start())
        load(posts[:1])
        peer.wait_for(lambda: "warm" in peer.output, "the first record")
        cost, _ = measure(
            [peer],
            lambda: load(posts[1:]),
            lambda: peer.wait_for(lambda: "done" in peer.output, name),
        )
    return Cost(cost.seconds / posts.height, cost.cpu_seconds / posts.height)


def time_ours(servers, race, posts, copies, count):
    def batches():
        for week in posts.with_columns(week=pl.col("time") // (7 * DAY)).partition_by("week"):
            for copy in range(copies):
                yield Batch(FROM_FILES, week.drop("week").with_columns(pl.col("id") + f"-{copy}"))

    with deployment(servers) as site:
        workers, topics, points = site.workers(count, race), site.topics(race), open_points(race)
        send_files(
            topics.posts,
            [Batch(FROM_FILES, posts[:100].with_columns(id=pl.lit("warm")))] * 8,
            False,
        )
        site.settle(race)
        cost, used = measure(
            workers,
            lambda: send_files(topics.posts, batches(), replay=False),
            lambda: await_workers(topics, points, Event()),
        )
        counted = points.read_windows(points.read_state())["posts"].sum()
        assert counted > 100_000 * copies, counted
        shares = [
            f"{'owner' if assignment(worker)[1] else 'other'} {seconds:.1f} CPU s"
            for worker, seconds in zip(workers, used, strict=True)
        ]
    return cost, ", ".join(shares)


def throughput(servers):
    race = load_race(need_shared() / "canada-2019")
    posts = pl.concat(b.posts for b in file_batches(race, [race.folder / "posts"])).sort("time")
    peers = {
        "Faust, a Table and VADER": time_peer(servers, race, "faust", posts[:FAUST_POSTS]),
        "Quix Streams count": time_peer(servers, race, "quix", posts),
    }
    heading("Kafka to stored windows (the peers' times are their rates, scaled to each case)")
    for copies, count in (1, 1), (1, 2), (10, 1), (10, 2):
        total = posts.height * copies
        ours, shares = time_ours(servers, race, posts, copies, count)
        for name, peer in peers.items():
            note = f"{shares}; {peer.cpu_seconds * total / ours.cpu_seconds:.1f}× by CPU time"
            case = f"{total:,} posts, {count} worker{'s' * (count > 1)}"
            row(case, ours, name, Cost(peer.seconds * total), note)


def alert_delay(servers):
    """Close, one at a time, the hours at which the embedded runtime raised a trend change."""
    with deployment(servers) as site:
        files = write_race(site.folder / "race", 19_000 * DAY)
        race, store, now = (
            load_race(site.folder / "race"),
            Store(site.folder / "race"),
            int(time.time()),
        )
        import_files(race, store, [files.history], now)
        import_polls(race, store, files.polls)
        train(race, store)
        start, _ = import_files(race, store, [files.recent], now, replay=True).span
        alerts = [a for a in score_replay(race, store, now) if a.kind == "trend-change"]
        site.workers(2, race)
        site.send(race, [files.history, files.recent])
        Publisher(store, site.topics(race)).publish()
        sender, delays = Sender(site.topics(race).posts), []
        for alert in {alert.time: alert for alert in alerts}.values():
            sender.deliver(Batch(replace(FROM_FILES, played=(start, alert.time - HOUR))))
            site.settle(race)
            closed = time.time()
            sender.deliver(Batch(replace(FROM_FILES, played=(start, alert.time))))
            delays.append(
                wait_for(lambda a=alert: site.grafana.arrival(a.id), "the alert") - closed
            )
    heading("From the record that closes an hour to its alert at a fake Grafana (simulated race)")
    note = f"the slowest of {len(delays)}; the median is {statistics.median(delays) * 1000:.0f} ms"
    row("Trend change, 2 workers", Cost(max(delays)), note=note)


def main():
    need_shared()
    with tempfile.TemporaryDirectory() as folder:
        servers = Kafka(Path(folder)), InfluxDb(Path(folder))
        try:
            for server in servers:
                server.start()
            throughput(servers)
            alert_delay(servers)
        finally:
            for server in servers:
                server.kill()


if __name__ == "__main__":
    main()
