"""CAN frames, databases and logs agree with can-utils' lengths, cantools, python-can and tshark; FlexRay files load."""

import json
import os
import random
import re
import select
import subprocess
import threading
import tty
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import can
import cantools
import isotp
import polars as pl
import pytest
from fmu_experiment import ROOT, simbraid

DATA = ROOT.parent / "shared/data/buses"
DATABASES = re.findall(r"\| (\S+\.dbc)( \*)? \| \w+ \| (\d+) \| (\d+) \|", (DATA / "SOURCES.md").read_text())


def run(folder, bus, *ports, more=({}, []), **top):
    components = {"bus": {"type": "can-bus", **bus}, **{port: {"type": "logger"} for port in ports}, **more[0]}
    connections = [f"bus.{port} -> {port}" for port in ports] + more[1]
    (folder / "p.yaml").write_text(
        json.dumps({"version": 1, "components": components, "connections": connections, **top})
    )
    simbraid("run", folder / "p.yaml", "--out", folder / "out")
    return [pl.read_parquet(folder / f"out/{port}.parquet") for port in ports]


def facts(message):
    data = "" if message.is_remote_frame else message.data.hex().upper()
    extended = message.is_extended_id or message.arbitration_id > 0x7FF
    return message.arbitration_id, extended, data, message.is_remote_frame, message.is_fd


def rows(frames):
    return frames.select("id", "extended", "data", "remote", "fd").rows()


def replay_lengths(folder, **bus):
    cases = pl.read_csv(DATA / "can_frame_lengths.csv", infer_schema=False).fill_null("").rows(named=True)
    lines = [
        f"({number + 1}.0) can0 {case['id_hex'].zfill(8 if case['extended'] == '1' else 3)}"
        f"{'##' + case['brs'] if case['fd'] == '1' else '#'}{case['data_hex']}"
        for number, case in enumerate(cases)
    ]
    (folder / "in.log").write_text("\n".join(lines))
    return cases, run(folder, {"replay": "in.log", **bus}, "frames")[0]


def test_frame_lengths(tmp_path):
    cases, frames = replay_lengths(tmp_path)
    assert len(cases) == 208
    assert frames["bits"].to_list() == [int(case["total_bits"]) for case in cases]


def test_written_logs_read_back(tmp_path):
    _, frames = replay_lengths(tmp_path, logs=["a.log", "a.asc", "a.blf", "a.pcapng"])
    for name in ("a.log", "a.asc", "a.blf"):
        messages = list(can.LogReader(tmp_path / "out" / name))
        assert [facts(message) for message in messages] == rows(frames), name
        assert messages[-1].timestamp - messages[0].timestamp == pytest.approx(207, abs=1e-5), name
    command = ["tshark", "-r", tmp_path / "out/a.pcapng", "-T", "fields", "-e", "can.id", "-e", "data.data"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    read = [(int(number), data.upper()) for number, data in (line.split("\t") for line in lines)]
    assert read == frames.select("id", "data").rows()


@pytest.mark.parametrize("log", sorted((DATA / "logs").iterdir()), ids=lambda log: log.name)
def test_logs_replay_as_python_can_reads_them(log, tmp_path):
    clean = tmp_path / log.name
    clean.write_bytes(re.sub(rb"(?m)^#.*\n", b"", log.read_bytes()) if log.suffix == ".log" else log.read_bytes())
    messages = list(can.LogReader(clean))
    (frames,) = run(tmp_path, {"replay": str(log)}, "frames")
    for ours, theirs in zip(rows(frames), [facts(it) for it in messages if not it.is_error_frame], strict=True):
        # No bus has remote frames of CAN FD, but two of the logs do, so only their ids can agree.
        compared = 2 if theirs[3] and theirs[4] else 5
        assert ours[:compared] == theirs[:compared]


def test_every_database_is_listed():
    assert sorted(row[0] for row in DATABASES) == sorted(path.name for path in (DATA / "dbc").iterdir())


@pytest.mark.parametrize(("name", "_", "messages", "signals"), DATABASES)
def test_database_counts(name, _, messages, signals):
    found = json.loads(simbraid("inspect", DATA / "dbc" / name, "--json"))
    assert (found["messages"], found["signals"]) == (int(messages), int(signals))


@pytest.mark.parametrize("name", [row[0] for row in DATABASES if not row[1]])
def test_random_frames_decode_as_in_cantools(name, tmp_path):
    bus = {"database": str(DATA / "dbc" / name), "simulate": "all", "default_cycle": "200ms", "values": "random"}
    frames, signals = run(tmp_path, {**bus, "bitrate": "5Mbit/s"}, "frames", "signals", duration="1s")
    database = cantools.database.load_file(DATA / "dbc" / name, strict=False)
    messages = {(message.frame_id, message.is_extended_frame): message for message in database.messages}
    ours, compared = {}, 0
    for time, signal, value in signals.select("time", "signal", "value").rows():
        ours.setdefault(time, {})[signal] = value
    for time, number, extended, data in frames.select("time", "id", "extended", "data").rows():
        try:
            theirs = messages[number, extended].decode(bytes.fromhex(data), decode_choices=False)
        except cantools.database.DecodeError:
            continue  # It cannot decode signals that overlap.
        assert ours.get(time, {}) == pytest.approx(theirs, rel=1e-12, nan_ok=True), hex(number)
        compared += 1
    assert compared > 0.9 * len(frames)


def test_flexray_from_arxml(tmp_path):
    bus = {"type": "flexray-bus", "database": str(DATA / "flexray/chassis_flexray.arxml")}
    frames, signals = run(tmp_path, bus, "frames", "signals", duration="19ms")
    assert frames.filter(slot=1, cycle=0).select("channel", "sender").rows() == [("A", "Brake"), ("B", "Brake")]
    assert frames.filter(slot=2, channel="A")["start"].to_list() == pytest.approx([66e-6 + 5e-3 * n for n in range(4)])
    assert set(frames.filter(slot=3)["message"]) >= {"EngineMirror", "BodyMirror"}
    assert signals.filter(signal="SpeedFL").height == 4
    facts = json.loads(simbraid("inspect", bus["database"], "--json"))
    assert facts["cycle"] == 0.005 and set(frames["message"]) - {""} <= set(facts["contents"])


def test_flexray_cluster_from_fibex(tmp_path):
    messages = {"last": {"slot": 62, "sender": "a"}, "dynamic": {"slot": 64, "sender": "a", "continuous": True}}
    bus = {"type": "flexray-bus", "database": str(DATA / "flexray/fibextest2.xml"), "messages": messages}
    (frames,) = run(tmp_path, bus, "frames", duration="5ms")
    assert frames["start"].to_list() == pytest.approx([(61 * 65 + 6) * 1e-6, (62 * 65 + 6 + 62) * 1e-6])
    assert frames["bits"].to_list() == [6 + 1 + 10 * (8 + 42) + 2] * 2
    assert json.loads(simbraid("inspect", bus["database"], "--json"))["static_slots"] == 62


def test_python_can_talks_to_an_adapter(tmp_path):
    (near, near_port), (far, far_port), done = os.openpty(), os.openpty(), threading.Event()
    tty.setraw(near_port)

    def cable():
        while not done.is_set():
            for end in select.select([near, far], [], [], 0.05)[0]:
                os.write(far if end == near else near, os.read(end, 4096))

    sent = [
        can.Message(arbitration_id=0x123, is_extended_id=False, data=b"\x01\x02"),
        can.Message(arbitration_id=0x1ABCDE, is_remote_frame=True, dlc=3),
        can.Message(arbitration_id=0x7, is_fd=True, bitrate_switch=True, data=bytes(range(12))),
    ]
    bus = {"adapter": os.ttyname(near_port), "messages": {"own": {"id": 0x55, "data": "C0FFEE", "cycle": "100ms"}}}
    with ThreadPoolExecutor() as pool, can.Bus(os.ttyname(far_port), "slcan", sleep_after_open=0) as peer:
        pool.submit(cable)
        try:
            running = pool.submit(run, tmp_path, bus, "frames", duration="3s")
            assert facts(peer.recv(30)) == (0x55, False, "C0FFEE", False, False)
            for message in sent:
                peer.send(message)
            (frames,) = running.result()
        finally:
            done.set()
    assert rows(frames.filter(sender="tester")) == [facts(message) for message in sent]
    (tmp_path / "again").mkdir()
    recorded = {"replay": str(tmp_path / "out/bus.recording"), "messages": bus["messages"]}
    assert run(tmp_path / "again", recorded, "frames")[0].equals(frames)


@pytest.mark.parametrize("size", [1, 7, 8, 200, 4095])
def test_iso_tp_cuts_a_message_as_can_isotp_does(size, tmp_path):
    message, to_sender, to_receiver, theirs = random.Random(size).randbytes(size), deque(), deque(), []

    def layer(own, other, inbox, outbox):
        def send(frame):
            theirs.append((frame.arbitration_id, frame.data.hex().upper()))
            outbox.append(frame)

        address, settings = isotp.Address(txid=own, rxid=other), {"blocksize": 3, "stmin": 0, "tx_padding": 0xCC}
        return isotp.TransportLayerLogic(lambda _: inbox.popleft() if inbox else None, send, address, params=settings)

    sender, receiver = layer(1, 2, to_sender, to_receiver), layer(2, 1, to_receiver, to_sender)
    sender.send(message)
    for _ in range(size + 1):
        sender.process()
        receiver.process()
    assert receiver.recv() == message

    ends = {"a": {"send_id": 1, "receive_id": 2}, "b": {"send_id": 2, "receive_id": 1, "block_size": 3}}
    start = f'fn on_start() {{ transfer.emit(#{{ node: "a", data: "{message.hex()}" }}); }}'
    (tmp_path / "s.rhai").write_text(f"output transfer: events {{ node: text, data: text }};\n{start}")
    nodes = {name: {"transport": {"t": end}} for name, end in ends.items()}
    script = {"s": {"type": "script", "file": "s.rhai"}}, ["s.transfer -> bus.transfer"]
    (frames,) = run(tmp_path, {"nodes": nodes}, "frames", more=script, duration="2s")
    assert frames.select("id", "data").rows() == theirs


def test_a_database_with_carriage_returns_alone(tmp_path):
    original = DATA / "dbc/socialledge.dbc"
    (tmp_path / "a.dbc").write_bytes(original.read_bytes().replace(b"\r", b"").replace(b"\n", b"\r"))
    assert simbraid("inspect", tmp_path / "a.dbc", "--json") == simbraid("inspect", original, "--json")
