"""802.11p gives ns-3's delivery ratios, busy ratios and access delays."""

import json

import polars as pl
import pytest
from fmu_experiment import ROOT, simbraid

DATA = ROOT.parent / "shared/data/v2v"
CASES = [f"{fading}_gap{gap}" for fading in ("logdist", "nakagami") for gap in (32, 12, 6)]


@pytest.mark.parametrize("name", CASES)
def test_reference_curves(name, tmp_path):
    case = pl.read_csv(DATA / "cbr.csv").filter(case=name).row(0, named=True)
    gap, middle = case["gap_m"], (case["nodes"] - 1) * case["gap_m"] / 2
    rows = [f"0,n{node},{node * gap},{4 * (node % 4)}" for node in range(case["nodes"])]
    (tmp_path / "nodes.csv").write_text("\n".join(["time,id,x,y", *rows]))
    region = {"shape": "rectangle", "points": [f"x={middle - 300}, y=0", f"x={middle + 300}, y=12"]}
    radio = {"type": "v2v", "measure": {"from": 0.2, "until": 0.2 + case["measured_s"], "region": region}}
    if case["nakagami_m"]:
        radio["fading"] = {"model": "nakagami", "m": case["nakagami_m"]}
    pipeline = {
        "version": 1,
        "duration": 0.25 + case["measured_s"],
        "components": {"nodes": {"type": "replay", "file": "nodes.csv"}, "radio": radio, "log": {"type": "logger"}},
        "connections": ["nodes.table -> radio.nodes", "radio.delivery -> log"],
    }
    (tmp_path / "p.yaml").write_text(json.dumps(pipeline))
    simbraid("run", tmp_path / "p.yaml", "--out", tmp_path / "out")

    ours, theirs = pl.read_parquet(tmp_path / "out/log.parquet"), pl.read_csv(DATA / "pdr.csv").filter(case=name)
    assert ours["pairs"].to_list() == theirs["pairs"].to_list()
    assert ours["ratio"].to_list() == pytest.approx(theirs["pdr"].to_list(), abs=0.03)
    metrics = json.loads((tmp_path / "out/run.json").read_text())["components"]["radio"]
    assert metrics["busy_ratio"] == pytest.approx(case["cbr"], abs=0.01)
    assert metrics["mean_access_delay"] * 1e6 == pytest.approx(case["mean_access_delay_us"], rel=0.2)
