"""Runs every signal of pipelines/outside-signals.yaml by its queues: python3 examples/signal_controller.py [PORT]

A plan's even phases must be greens, each followed by its yellow.
"""

import sys

from bridge_client import EVENTS, Bridge, Columns

# In seconds: a green lasts until someone waits at red, within these bounds while its own queue is leaving.
SHORTEST, LONGEST, YELLOW = 8, 40, 3


def is_over(phase: int, elapsed: float, at_green: int, at_red: int) -> bool:
    if phase % 2 == 1:
        return elapsed >= YELLOW
    return at_red > 0 and elapsed >= (LONGEST if at_green > 0 else SHORTEST)


def control(bridge: Bridge) -> None:
    """A commanded phase holds until the next command, so only changes are sent."""
    shown: dict[str, int] = {}
    for nanoseconds, ports in bridge.messages():
        names = ("id", "phase", "phases", "elapsed", "standing_at_green", "standing_at_red")
        changes = {}
        for signal, phase, phases, *state in zip(*(ports["signals"][name] for name in names), strict=True):
            if signal not in shown:
                changes[signal] = phase
            elif phase == shown[signal] and is_over(phase, *state):
                changes[signal] = (phase + 1) % phases
        shown |= changes
        commands: Columns = {"command": ["phase"] * len(changes), "signal": [*changes], "phase": [*changes.values()]}
        bridge.send(nanoseconds, **({"commands": (EVENTS, commands)} if changes else {}))


if __name__ == "__main__":
    control(Bridge(("127.0.0.1", int(sys.argv[1]) if len(sys.argv) > 1 else 7400), "controller"))
