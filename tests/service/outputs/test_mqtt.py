import gc
import json
import subprocess
import sys
import time
from contextlib import closing

import pytest

from gazestate.config import Config
from gazestate.outputs import open_outputs
from gazestate.outputs.mqtt import ONLINE_FOR_S, MqttOutput
from gazestate_drivers.errors import GazestateError
from tests.broker import Mosquitto, Subscriber
from tests.daemon import Daemon, wait_for
from tests.needs import program


def publishing(url, **options):
    return closing(MqttOutput(Config(mqtt=url, station="a", **options)))


def publish_until_heard(output, subscriber, **fields):
    message = {"type": "state", **fields}

    def is_heard():
        output.publish(message, json.dumps(message))
        return subscriber.on("gazestate/a/state")

    return wait_for(is_heard)


def test_a_station_has_its_own_topics_leaves_no_state_behind_and_has_a_last_will():
    with (
        Mosquitto() as broker,
        Subscriber(broker.port) as early,
        Daemon(
            "sim:calm", "--speed=10", f"--mqtt={broker.url}/lab/2", "--station=desk 7"
        ) as daemon,
    ):
        topic = "lab/2/desk 7"
        state = early.wait(f"{topic}/state", lambda body: body["states"]["attention"]["label"]).body
        assert state in daemon.http.get("/v1/history").json()
        for name in ("attention", "effort"):
            early.wait(f"{topic}/change", lambda body, name=name: body["state"] == name)
        early.wait(f"{topic}/status", lambda body: body["source"]["connected"])
        daemon.http.post("/v1/markers", json={"text": "go"})
        early.wait(f"{topic}/marker", lambda body: body["text"] == "go")
        assert early.on(f"{topic}/online")[0].body is True

        daemon.process.kill()
        early.wait(f"{topic}/online", lambda body: body is False)
        with Subscriber(broker.port) as late, publishing(broker.url) as other:
            publish_until_heard(other, late)  # by now everything retained has come
            retained = [(each.topic, each.body) for each in late.heard if each.retained]
    assert retained == [(f"{topic}/online", False)]


def test_it_outlasts_a_broker_restart_and_sends_nothing_old_afterwards():
    with Mosquitto() as broker:
        broker.stop()
        with publishing(broker.url) as output:  # it starts without the broker
            for visit in (1, 2):
                output.publish({"type": "state"}, '"stale"')
                broker.start()
                with Subscriber(broker.port) as subscriber:
                    heard = publish_until_heard(output, subscriber, visit=visit)
                    online = subscriber.wait("gazestate/a/online", lambda body: body is True)
                assert {each.body["visit"] for each in heard} == {visit}
                assert online.expires_s <= ONLINE_FOR_S
                broker.stop()
                wait_for(lambda: not output._client.is_connected())


def test_online_is_renewed_before_it_lapses_and_withdrawn_at_the_end():
    with Mosquitto() as broker, Subscriber(broker.port) as subscriber:
        with publishing(broker.url) as output:
            publish_until_heard(output, subscriber)
            before = len(subscriber.on("gazestate/a/online"))
            assert output._renew_s < time.monotonic() + ONLINE_FOR_S / 2
            output._renew_s = time.monotonic()
            output.publish({"type": "status"}, "{}")
            wait_for(lambda: len(subscriber.on("gazestate/a/online")) > before)
        subscriber.wait("gazestate/a/online", lambda body: body is False)


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """A broker that wants TLS and a password, and its certificate."""
    folder = tmp_path_factory.mktemp("tls")
    cert, key, passwords = (folder / name for name in ("cert.pem", "key.pem", "passwords"))
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=broker"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run([program("openssl"), *request.split(), *names], check=True, capture_output=True)
    subprocess.run(
        [program("mosquitto_passwd"), "-c", "-b", passwords, "lab", "s3cret"], check=True
    )
    with Mosquitto(f"certfile {cert}", f"keyfile {key}", f"password_file {passwords}") as broker:
        yield broker.port, cert


def test_credentials_and_tls(guarded):
    port, cert = guarded
    options = {"mqtt_username": "lab", "mqtt_password": "s3cret", "mqtt_ca": cert}
    with (
        Subscriber(port, "lab", "s3cret", cert) as subscriber,
        publishing(f"mqtts://127.0.0.1:{port}", **options) as output,
    ):
        assert publish_until_heard(output, subscriber, seq=1)[0].body["seq"] == 1


@pytest.mark.parametrize(
    ("password", "trusts", "complaint"),
    [("wr0ng", True, "user and the password"), ("s3cret", False, "certificate verify failed")],
)
# paho leaves the socket of a failed handshake to the garbage collector.
@pytest.mark.filterwarnings("ignore:unclosed <ssl.SSLSocket:ResourceWarning")
def test_a_refusal_is_logged_with_its_cause(guarded, caplog, password, trusts, complaint):
    port, cert = guarded
    options = {
        "mqtt_username": "lab",
        "mqtt_password": password,
        "mqtt_ca": cert if trusts else None,
    }
    with publishing(f"mqtts://127.0.0.1:{port}", **options):
        wait_for(lambda: complaint in caplog.text)
    gc.collect()
    assert password not in caplog.text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mqtt": "127.0.0.1"}, "mqtt://HOST"),
        ({"mqtt": "mqtt://127.0.0.1:x"}, "mqtt://HOST"),
        ({"mqtt": "mqtt://127.0.0.1/a/#"}, "mqtt://HOST"),
        ({"mqtt": "mqtt://me:s3cret@127.0.0.1"}, "GAZESTATE_MQTT_PASSWORD"),
        ({"station": "a/b"}, "one MQTT topic level"),
        ({"mqtt_password": "s3cret"}, "--mqtt-username"),
        ({"mqtt_ca": __file__}, "mqtts://"),
        ({"mqtt": "mqtts://127.0.0.1", "mqtt_ca": __file__}, "PEM file"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_sent(options, cause):
    with pytest.raises(GazestateError, match=cause) as refusal:
        list(open_outputs(Config(**{"mqtt": "mqtt://127.0.0.1"} | options)))
    assert "s3cret" not in str(refusal.value)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "paho.mqtt.client", None)
    with pytest.raises(GazestateError, match=r"\.\[mqtt\]"):
        list(open_outputs(Config(mqtt="mqtt://127.0.0.1")))
