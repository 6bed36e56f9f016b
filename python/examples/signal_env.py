"""A Gymnasium environment in which an agent runs a traffic signal: python python/examples/signal_env.py

It takes the crossroads of `pipelines/signal-control.yaml`, without the script that controls it there.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import simbraid
from numpy.typing import NDArray

CROSSROADS = Path(__file__).resolve().parents[2] / "pipelines/signal-control.yaml"
DECIDE_EVERY, YELLOW, LONGEST_QUEUE, LONGEST_GREEN = 5.0, 3.0, 200.0, 1200.0

Observation = NDArray[np.float32]
Action = np.int64
KEEP, SWITCH = Action(0), Action(1)


class SignalEnv(gymnasium.Env[Observation, Action]):
    """Sees the queues at green and at red, and how long the green has lasted. The reward is minus the time stood."""

    def __init__(self, pipeline: Path = CROSSROADS) -> None:
        removed = {"control": None, "lights": None, "trips": None}
        self.pipeline = simbraid.Pipeline({"version": 1, "extends": pipeline, "components": removed, "expect": []})
        self.limits = np.array([LONGEST_QUEUE, LONGEST_QUEUE, LONGEST_GREEN], dtype=np.float32)
        self.observation_space = gymnasium.spaces.Box(np.zeros_like(self.limits), self.limits)
        self.action_space = gymnasium.spaces.Discrete(2)
        self.run: simbraid.Run | None = None
        self.green = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.close()
        episode = self.pipeline.override(seed=self.np_random.integers(2**32))
        self.run, self.green = episode.start(watch=["traffic.signals"]), 0
        self.run.write("traffic.commands", {"command": "phase", "signal": "middle", "phase": self.green})
        self.run.step(DECIDE_EVERY)
        return self.observe(self.run), {}

    def step(self, action: Action) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self.run is None:
            raise gymnasium.error.ResetNeeded("call `reset` first")
        if action == SWITCH:
            # The plan's phases are a green, its yellow, the other green and its yellow.
            yellow, self.green = self.green + 1, (self.green + 2) % 4
            command = {"command": "phase", "signal": "middle"}
            self.run.write("traffic.commands", {**command, "phase": yellow})
            self.run.write("traffic.commands", {**command, "phase": self.green}, at=self.run.time + YELLOW + 0.5)
        goes_on = self.run.step(DECIDE_EVERY)
        seen = self.observe(self.run)
        return seen, -DECIDE_EVERY * float(seen[0] + seen[1]), False, not goes_on, {}

    def observe(self, run: simbraid.Run) -> Observation:
        [signal] = run.read("traffic.signals")
        seen = np.array([signal["standing_at_green"], signal["standing_at_red"], signal["elapsed"]], dtype=np.float32)
        return seen.clip(max=self.limits)

    def close(self) -> None:
        if self.run is not None:
            self.run.finish()


def by_the_clock(seen: Observation) -> Action:
    return SWITCH if seen[2] >= 25 else KEEP


def by_the_queues(seen: Observation) -> Action:
    return SWITCH if seen[1] > seen[0] and seen[2] >= DECIDE_EVERY else KEEP


def seconds_stood(environment: SignalEnv, policy: Callable[[Observation], Action], seed: int) -> float:
    """Of all vehicles, in one episode."""
    seen, _ = environment.reset(seed=seed)
    stood, is_over = 0.0, False
    while not is_over:
        seen, reward, _, is_over, _ = environment.step(policy(seen))
        stood -= reward
    return stood


if __name__ == "__main__":
    with SignalEnv() as crossroads:
        for policy in (by_the_clock, by_the_queues):
            mean = np.mean([seconds_stood(crossroads, policy, seed) for seed in range(10)])
            print(f"{policy.__name__}: vehicles stand for {mean:.0f} s in an episode")
