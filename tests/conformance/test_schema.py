"""An independent validator agrees with the program about pipeline files."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

ROOT = Path(__file__).resolve().parents[2]
SCHEMA = json.loads((ROOT / "schemas/pipeline.schema.json").read_text())
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
# PyYAML reads YAML 1.1, in which `1e-9` is a text and a date is not.
yaml.SafeLoader.add_constructor("tag:yaml.org,2002:timestamp", yaml.SafeLoader.construct_yaml_str)
yaml.SafeLoader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"^\d+e-?\d+$"), "0123456789")


def test_it_is_a_valid_schema():
    jsonschema.Draft7Validator.check_schema(SCHEMA)


def test_it_accepts_every_example():
    examples = list((ROOT / "pipelines").glob("*.yaml"))
    assert examples
    for path in examples:
        VALIDATOR.validate(yaml.safe_load(path.read_text()))


@pytest.mark.parametrize(
    ("component", "valid"),
    [
        ({"type": "logger", "format": "csv", "lat_lon": "$geographic"}, True),
        ({"type": "loger"}, False),
        ({"type": "logger", "rate": "1/s"}, False),
        ({"type": "logger", "format": "xls"}, False),
        ({"type": "random-trips", "rate": 1200}, False),
    ],
)
def test_it_knows_each_types_own_settings(component, valid):
    assert VALIDATOR.is_valid({"version": 1, "components": {"a": component}}) == valid


def test_it_refuses_a_newer_version():
    assert not VALIDATOR.is_valid({"version": 2})
