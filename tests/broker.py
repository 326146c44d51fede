"""A real Mosquitto on loopback, and a subscriber to everything on it."""

import getpass
import json
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tests.daemon import free_port, wait_for
from tests.needs import module, program


class Mosquitto:
    def __init__(self, *settings):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._folder = tempfile.TemporaryDirectory(prefix="gazestate-broker-")
        self._config = Path(self._folder.name, "mosquitto.conf")
        lines = [
            f"user {getpass.getuser()}",
            "set_tcp_nodelay true",
            "persistence true",
            f"persistence_location {self._folder.name}/",
            f"listener {self.port} 127.0.0.1",
            *(settings or ["allow_anonymous true"]),
        ]
        self._config.write_text("\n".join([*lines, ""]), encoding="utf-8")
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._folder.cleanup()

    def start(self):
        command = [program("mosquitto"), "-c", self._config]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_for(self._answers)

    def stop(self):
        # Mosquitto can miss a signal that comes just as it starts, so it is repeated.
        wait_for(lambda: self.process.terminate() or self.process.poll() is not None)

    def _answers(self):
        assert self.process.poll() is None, "Mosquitto did not start"
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


class Heard(NamedTuple):
    topic: str
    body: object
    retained: bool
    expires_s: int | None
    unix: float


class Subscriber:
    def __init__(self, port, user=None, password=None, ca=None):
        paho = module("paho.mqtt.client")
        self.heard = []
        subscribed = []
        self._client = client = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5)
        client.username_pw_set(user, password)
        if ca:
            client.tls_set(str(ca))
        client.on_connect = lambda *_: client.subscribe("#")
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.on_message = self._hear
        client.connect("127.0.0.1", port)
        client.loop_start()
        wait_for(lambda: subscribed)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()

    def on(self, topic):
        return [each for each in self.heard if each.topic == topic]

    def wait(self, topic, where=lambda body: True):
        return wait_for(lambda: [each for each in self.on(topic) if where(each.body)])[0]

    def _hear(self, _client, _data, message):
        expires_s = getattr(message.properties, "MessageExpiryInterval", None)
        body = json.loads(message.payload)
        self.heard.append(Heard(message.topic, body, message.retain, expires_s, time.time()))
