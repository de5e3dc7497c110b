"""A deployment on the test servers: its environment, its workers, and what they have written."""

import json
import os
import re
import secrets
import sys
from contextlib import closing
from threading import Event

from pollwatch.offline.remote import await_workers
from pollwatch.stream.importing import file_batches
from pollwatch.stream.stack.cluster import Cluster
from pollwatch.stream.stack.collector import send_files
from pollwatch.stream.stack.points import open_points
from pollwatch.stream.stack.settings import kafka_settings
from pollwatch.stream.stack.topics import open_topics
from tests.stack.servers import Process, wait_for

AUTHOR_KEY = "author-s3cret"


class Site:
    """Its topics and database are its own. Put `env` in the environment before using it."""

    def __init__(self, folder, kafka, influxdb, grafana):
        self.folder, self.kafka, self.influxdb, self.grafana = folder, kafka, influxdb, grafana
        self.processes = []
        self._cluster = None
        name = f"test{secrets.token_hex(4)}"
        settings = {
            "KAFKA": kafka.address,
            "KAFKA_PREFIX": name,
            "KAFKA_PARTITIONS": "4",
            "KAFKA_SESSION_SECONDS": "4",
            "INFLUX_URL": influxdb.url,
            "INFLUX_DATABASE": name,
            "INFLUX_USER": influxdb.USER,
            "INFLUX_PASSWORD": influxdb.PASSWORD,
            "GRAFANA_URL": grafana.url,
            "GRAFANA_TOKEN": grafana.TOKEN,
            "AUTHOR_KEY": AUTHOR_KEY,
        }
        self.env = {f"POLLWATCH_{key}": value for key, value in settings.items()}

    def close(self):
        for process in self.processes:
            process.kill()
        if self._cluster:
            self._cluster.close()

    def start(self, *arguments, **env):
        """A command in a process of its own, with an empty disk."""
        disk = self.folder / f"host{len(self.processes)}"
        env = os.environ | {"POLLWATCH_STATE": str(disk)} | env
        argv = [sys.executable, "-m", "pollwatch", *arguments]
        self.processes.append(Process(argv, disk.with_suffix(".log"), env).start())
        return self.processes[-1]

    def workers(self, count, *races, **env):
        workers = [
            self.start("worker", *(race.folder for race in races), **env) for _ in range(count)
        ]
        self.await_sharing(workers, races)
        return workers

    def await_sharing(self, workers, races):
        """Wait until the workers have divided all partitions between them."""
        total = len(races) * (int(os.environ["POLLWATCH_KAFKA_PARTITIONS"]) + 1)

        def shared():
            shares = [assignment(worker)[0] for worker in workers]
            return all(shares) and sum(shares) == total

        wait_for(shared, "the workers to share the partitions")

    def topics(self, race):
        self._cluster = self._cluster or Cluster(kafka_settings())
        return open_topics(self._cluster, race)

    def send(self, race, paths, replay=False):
        send_files(self.topics(race).posts, file_batches(race, paths), replay)

    def settle(self, race):
        """Wait until InfluxDB shows all that has been sent, and give the race's points."""
        points = open_points(race)
        try:
            await_workers(self.topics(race), points, Event())
        except Exception as error:
            error.add_note(self.output[-5000:])
            raise
        return points

    def announced(self, race):
        """What is on the `alerts` topic."""
        with closing(self.topics(race).alerts.read()) as messages:
            return [json.loads(value) for _, value in messages]

    @property
    def output(self):
        return "\n".join(f"== {p.log.name}\n{p.output}" for p in self.processes)


def assignment(worker):
    """How many partitions a worker last said it had, and whether it owns a race."""
    assert worker.alive, worker.output[-3000:]
    found = re.findall(r"^Assigned (\d+) partitions; owning (.*)\.$", worker.output, re.MULTILINE)
    return (int(found[-1][0]), found[-1][1] != "no race") if found else (0, False)
