import re
import runpy
from pathlib import Path

import pytest
from gymnasium.utils.env_checker import check_env

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def example():
    return runpy.run_path(str(ROOT / "python/examples/signal_env.py"))


def test_the_signal_is_an_environment_by_gymnasiums_own_checks(example):
    with example["SignalEnv"]() as environment:
        check_env(environment, skip_render_check=True)


def test_actions_run_the_signal(example):
    with example["SignalEnv"]() as environment:
        policies = example["by_the_queues"], example["by_the_clock"], lambda _: example["KEEP"]
        queues, clock, never = (example["seconds_stood"](environment, policy, 1) for policy in policies)
    assert 0 < queues < clock < never


def test_the_manuals_code_runs():
    for folder in ("pipelines", "maps", "scripts"):
        Path(folder).symlink_to(ROOT / folder)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    local = [block for block in blocks if "distributed" not in block]
    assert len(local) >= 4
    Path("manual.py").write_text("\n".join(local))
    runpy.run_path("manual.py")
