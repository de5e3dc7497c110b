"""`pollwatch worker`: a Faust app with an enrich agent and a window agent for each race."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack, closing
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any, TypeVar

import faust

from pollwatch.errors import PollwatchError
from pollwatch.race import Race
from pollwatch.stream.stack import settings
from pollwatch.stream.stack.cluster import Cluster, KafkaFailed
from pollwatch.stream.stack.enrich_agent import EnrichAgent
from pollwatch.stream.stack.points import open_points
from pollwatch.stream.stack.topics import Topic, Topics, open_topics
from pollwatch.stream.stack.window_agent import WindowAgent
from pollwatch.stream.threads import explain, in_background

log = logging.getLogger(__name__)

_STOP_SECONDS = 8
_RECORDS_IN_HAND = 2  # Beside the one that is being sent.

T = TypeVar("T")


def run_worker(races: Sequence[Race], stop: Event) -> None:
    """Work on the races until `stop` is set."""
    if len({race.name for race in races}) < len(races):
        raise PollwatchError("Two of these races have the same name. Give each its own.")
    points, grafana = [open_points(race) for race in races], settings.grafana_settings()
    with closing(Cluster(settings.kafka_settings())) as cluster:
        agents = []
        for race, its_points in zip(races, points, strict=True):
            topics, store = open_topics(cluster, race), settings.open_state(race, "worker")
            window_agent = WindowAgent(race, store, topics, its_points, grafana)
            agents.append((EnrichAgent(race, topics), window_agent))
        log.info("Working on %s.", ", ".join(race.name for race in races))
        asyncio.run(_run_app(cluster.settings, agents, stop))
    log.info("Stopped after enriching %d posts.", sum(enrich.posts for enrich, _ in agents))


async def _run_app(
    kafka: settings.KafkaSettings, agents: list[tuple[EnrichAgent, WindowAgent]], stop: Event
) -> None:
    heartbeat = settings.heartbeat_file()
    with TemporaryDirectory() as unused, ExitStack() as owned:
        app = make_app(kafka, datadir=unused)  # For Tables, of which there are none.
        for enrich_agent, window_agent in agents:
            _add_enrich_agent(app, window_agent.topics, enrich_agent)
            _add_window_agent(app, window_agent)
        _follow_assignments(app, [window_agent for _, window_agent in agents], owned)
        app.finalize()
        running = asyncio.ensure_future(app.start())
        while not (stop.is_set() or _failure(app, running)):
            await asyncio.sleep(0.2)
            if heartbeat and not app.rebalancing:
                heartbeat.touch()
        failure = _failure(app, running)
        await asyncio.to_thread(owned.close)
        await asyncio.wait([asyncio.ensure_future(app.stop())], timeout=_STOP_SECONDS)
    if failure:
        raise KafkaFailed(f"Faust stopped ({type(failure).__name__}). Start the worker again.")


def _failure(app: Any, running: "asyncio.Future[None]") -> BaseException | None:
    return app.crash_reason or (running.exception() if running.done() else None)


def make_app(kafka: settings.KafkaSettings, **overrides: Any) -> Any:
    for name in ("faust", "mode", "aiokafka"):  # They log each attempt to reconnect as an error.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    credentials: Any = faust.SSLCredentials(kafka.tls) if kafka.tls else None
    if kafka.mechanism:
        credentials = faust.SASLCredentials(
            username=kafka.user,
            password=kafka.password,
            ssl_context=kafka.tls,
            mechanism=kafka.mechanism,
        )
    options = {
        "broker": [f"kafka://{server}" for server in kafka.servers],
        "broker_credentials": credentials,
        "broker_session_timeout": kafka.session_seconds,
        "broker_heartbeat_interval": min(1, kafka.session_seconds / 4),
        "broker_request_timeout": max(90, kafka.session_seconds),
        "broker_commit_interval": 1,
        "broker_max_poll_records": 32,
        "consumer_max_fetch_size": 4 << 20,
        "stream_buffer_maxsize": 256,
        "stream_recovery_delay": 0,
        "table_standby_replicas": 0,  # Kafka's own round robin then shares out the partitions.
        "topic_allow_declare": False,
        "topic_disable_leader": True,
        "web_enabled": False,
    }
    return faust.App(kafka.prefix, **options | overrides)


def _add_enrich_agent(app: Any, topics: Topics, agent: EnrichAgent) -> None:
    async def pass_on(stream: Any, event: Any, previous: "asyncio.Task[None] | None") -> None:
        at = event.message
        record = await _insist(agent.enrich, at.partition, at.offset, at.value, at.headers or ())
        if previous:
            await previous
        await _insist(agent.send, record)
        await stream.ack(event)

    async def enrich(stream: Any) -> AsyncIterator[None]:
        running: deque[asyncio.Task[None]] = deque()
        async for event in stream.noack().events():
            previous = running[-1] if running else None
            running.append(asyncio.create_task(pass_on(stream, event, previous)))
            if len(running) > _RECORDS_IN_HAND:
                await running.popleft()
            yield

    app.agent(_channel(app, topics.posts), name=f"enrich {topics.posts.name}")(enrich)


async def _insist(work: Callable[..., T], *arguments: object) -> T:
    """Faust would commit past a record that failed, so work on one goes on until it succeeds."""
    while True:
        try:
            return await asyncio.to_thread(work, *arguments)
        except Exception as error:
            log.error("Enriching is paused: %s", explain(error))
            await asyncio.sleep(1)


def _add_window_agent(app: Any, agent: WindowAgent) -> None:
    async def keep_windows(stream: Any) -> AsyncIterator[None]:
        async for event in stream.events():
            at = event.message
            agent.inbox.offer(at.offset, None if at.headers else at.value)
            yield

    mentions = agent.topics.mentions
    app.agent(_channel(app, mentions), name=f"windows {mentions.name}")(keep_windows)


def _follow_assignments(app: Any, agents: list[WindowAgent], owned: ExitStack) -> None:
    """A worker owns a race while Kafka assigns it the one partition of that race's `mentions`."""

    async def let_go(*_: object, **__: object) -> None:
        await asyncio.to_thread(owned.close)

    async def take_over(_app: object, assigned: set[Any], **_: object) -> None:
        await let_go()
        topics = {partition.topic for partition in assigned}
        ours = {a.race.name: a.own for a in agents if a.topics.mentions.name in topics}
        owned.enter_context(in_background(ours))
        log.info("Assigned %d partitions; owning %s.", len(assigned), ", ".join(ours) or "no race")

    app.on_partitions_revoked.connect(let_go)
    app.on_partitions_assigned.connect(take_over)


def _channel(app: Any, topic: Topic) -> Any:
    return app.topic(topic.name, key_serializer="raw", value_serializer="raw", allow_empty=True)
