"""Real Kafka and InfluxDB servers on loopback. One that cannot start is a failure."""

import hashlib
import shutil
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

from filelock import FileLock

HERE = Path(__file__).parent
CACHE = HERE.parents[1] / ".cache"
PATIENCE = 240


def wait_for(condition, what, seconds=PATIENCE):
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, f"Gave up waiting for {what}."
        time.sleep(0.1)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def program(name, package):
    assert shutil.which(name), f"{name} is not installed; on Debian it is in `{package}`."
    return name


def kafka_jars():
    pom = HERE / "pom.xml"
    jars = CACHE / f"kafka-{hashlib.sha256(pom.read_bytes()).hexdigest()[:8]}"
    CACHE.mkdir(exist_ok=True)
    with FileLock(CACHE / "kafka.lock"):
        if not jars.exists():
            draft = jars.with_suffix(".new")
            fetch = ["dependency:copy-dependencies", f"-DoutputDirectory={draft}"]
            subprocess.run([program("mvn", "maven"), "-B", "-q", "-f", pom, *fetch], check=True)
            draft.rename(jars)
    return jars


class Process:
    """A program whose output goes to a file."""

    def __init__(self, argv, log, env=None):
        self.argv, self.log, self.env = [str(word) for word in argv], log, env
        self.process = None

    def start(self):
        with self.log.open("ab") as output:
            self.process = subprocess.Popen(self.argv, stdout=output, stderr=output, env=self.env)
        return self

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    @property
    def alive(self):
        return self.process is not None and self.process.poll() is None

    def wait_for(self, condition, what):
        def check():
            assert self.alive, f"{self.argv[0]} ended before {what}:\n{self.output[-3000:]}"
            return condition()

        return wait_for(check, what)

    def stop(self):
        if self.alive:
            self.process.terminate()
        return self.process.wait(PATIENCE)

    def kill(self):
        if self.alive:
            self.process.kill()
            self.process.wait()


class Kafka(Process):
    """One broker. `secure_env` leads to its second listener, with SCRAM over mutual TLS."""

    USER, PASSWORD = "pollwatch", "kafka-s3cret"

    def __init__(self, folder):
        plain, secure, controller = (f"127.0.0.1:{free_port()}" for _ in range(3))
        self.address = plain
        self.secure_env = {
            "POLLWATCH_KAFKA": secure,
            "POLLWATCH_KAFKA_PROTOCOL": "SASL_SSL",
            "POLLWATCH_KAFKA_CA_FILE": str(_self_signed(folder)),
            "POLLWATCH_KAFKA_CERT_FILE": str(folder / "keystore.pem"),
            "POLLWATCH_KAFKA_MECHANISM": "SCRAM-SHA-512",
            "POLLWATCH_KAFKA_USER": self.USER,
            "POLLWATCH_KAFKA_PASSWORD": self.PASSWORD,
        }
        login = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.bootstrap.servers": controller,
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{plain},SASL_SSL://{secure},CONTROLLER://{controller}",
            "advertised.listeners": f"PLAINTEXT://{plain},SASL_SSL://{secure}",
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT"
            ),
            "sasl.enabled.mechanisms": "SCRAM-SHA-512",
            "listener.name.sasl_ssl.ssl.client.auth": "required",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": folder / "certificate.pem",
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": login,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": folder / "keystore.pem",
            "log.dirs": folder / "topics",
            "log.cleaner.enable": "false",
            "log.index.size.max.bytes": 100_000,
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 500,
        }
        config = folder / "server.properties"
        config.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        small = ["-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        java = [program("java", "default-jre-headless"), *small, "-cp", f"{kafka_jars()}/*"]
        storage = ["kafka.tools.StorageTool", "format", "--standalone", "-c", config]
        storage += ["--add-scram", f"SCRAM-SHA-512=[name={self.USER},password={self.PASSWORD}]"]
        storage += ["--cluster-id", "pollwatch0test0clustrA"]
        subprocess.run([*java, *storage], check=True, stdout=subprocess.DEVNULL)
        super().__init__([*java, "kafka.Kafka", config], folder / "kafka.log")

    def start(self):
        super().start()
        self.wait_for(self._answers, "Kafka's start")
        return self

    def _answers(self):
        from kafka import KafkaAdminClient, errors

        try:
            admin = KafkaAdminClient(bootstrap_servers=self.address, bootstrap_timeout_ms=2000)
        except errors.KafkaError:
            return False
        admin.close()
        return True


class InfluxDb(Process):
    """With authentication on, as `USER` with `PASSWORD`."""

    USER, PASSWORD = "pollwatch", "influx-s3cret"

    def __init__(self, folder):
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        config = folder / "influxdb.conf"
        config.write_text(
            f'reporting-enabled = false\nbind-address = "127.0.0.1:{free_port()}"\n'
            f'[meta]\ndir = "{folder}/meta"\n'
            f'[data]\ndir = "{folder}/data"\nwal-dir = "{folder}/wal"\nquery-log-enabled = false\n'
            "[monitor]\nstore-enabled = false\n"
            f'[http]\nbind-address = "{address}"\nauth-enabled = true\nlog-enabled = false\n'
        )
        argv = [program("influxd", "influxdb"), "run", "-config", config]
        super().__init__(argv, folder / "influxdb.log")

    def start(self):
        first = self.process is None
        super().start()
        self.wait_for(lambda: self._answers("/ping"), "InfluxDB's start")
        if first:
            user = f"CREATE USER {self.USER} WITH PASSWORD '{self.PASSWORD}' WITH ALL PRIVILEGES"
            assert self._answers("/query", f"q={user}".encode())
        return self

    def _answers(self, path, body=None):
        try:
            with urllib.request.urlopen(self.url + path, body, timeout=30):
                return True
        except OSError:
            return False


def _self_signed(folder):
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1"]
    request += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl", "openssl"), *request], check=True, capture_output=True)
    (folder / "keystore.pem").write_bytes(key.read_bytes() + certificate.read_bytes())
    return certificate
