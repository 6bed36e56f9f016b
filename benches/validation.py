"""Compares Simbraid's traffic with SUMO's, and renews the tables and plots of docs/validation.md.

Run it with a Python that has `eclipse-sumo`, `polars` and `matplotlib`, after `cargo build --release`:

    python benches/validation.py

The first run takes SUMO some minutes. Its results are kept in target/validation.
"""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path

import layouts
import matplotlib as mpl
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from programs import RELEASE, ROOT, SCENARIOS, header, row
from results import WHOLE_RUN, Results, of_simbraid, of_sumo

PAGE, PLOTS, CACHE = ROOT / "docs/validation.md", ROOT / "docs/validation", ROOT / "target/validation"
COLOURS = {"SUMO": "#888888", "Simbraid": "#0b62a4"}
# SUMO 1.29's arrivals, mean duration and mean time loss with seed 1, which take it a minute.
STEADY_GRID = (4582.0, 408.2, 154.4)
DENSITIES = (10, 20, 25, 30, 40, 50, 60, 80, 100, 120)
RINGS = [("Krauss", 13.89), ("Krauss", 33.33), ("Krauss, no noise", 13.89), ("Krauss, no noise", 33.33), ("IDM", 13.89)]

# SUMO's, and then Simbraid's.
Pair = tuple[Results, Results]


@dataclass(frozen=True)
class Rivals:
    program: Path

    def run(self, scenario: Path | layouts.Layout, interval: int = WHOLE_RUN) -> Pair:
        file = scenario if isinstance(scenario, Path) else scenario.configuration(CACHE)
        return of_sumo(file, CACHE, interval), of_simbraid(file, self.program, interval)


def compared(theirs: float, ours: float) -> list[str]:
    return [f"{theirs:,.0f}", f"{ours:,.0f} ({ours / theirs - 1:+.0%})"]


def summary(results: Results) -> tuple[float, float, float]:
    return results.arrived, results.mean("duration"), results.mean("time_loss")


def panels(count: int, height: float = 2.8) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(8, height), layout="constrained")
    return figure, [figure.add_subplot(1, count, index + 1) for index in range(count)]


def save(figure: Figure, name: str) -> None:
    figure.savefig(PLOTS / f"{name}.svg", metadata={"Date": None})


def bars(axes: Axes, rows: dict[str, tuple[float, float]], label: str) -> None:
    for side, (name, colour) in enumerate(COLOURS.items()):
        places = [index + 0.4 * side - 0.2 for index in range(len(rows))]
        axes.barh(places, [pair[side] for pair in rows.values()], 0.4, color=colour, label=name)
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set(xlabel=label, ylim=(len(rows) - 0.5, -0.5))


def plot_city(name: str, pair: Pair) -> str:
    """Plots the trips' durations and the busy edges' travel times, and tells how many of those agree."""
    figure, (durations, times) = panels(2)
    shares = [percent / 100 for percent in range(1, 100)]
    for (label, colour), results in zip(COLOURS.items(), pair, strict=True):
        quantiles = [results.trips["duration"].quantile(share) or 0 for share in shares]
        durations.plot(quantiles, shares, color=colour, label=label)
    durations.set(xlabel="Trip duration, s", ylabel="Share of the trips")
    durations.legend()
    theirs, ours = (results.roads.group_by("road").agg(pl.col("entered", "travel_time").mean()) for results in pair)
    busy = theirs.filter(pl.col("entered") >= 100).join(ours, on="road", how="left").sort("road")
    span = [0.5, 500]
    times.fill_between(span, [0.85 * end for end in span], [1.15 * end for end in span], color="#dddddd", label="±15%")
    times.plot(busy["travel_time"], busy["travel_time_right"], ".", color=COLOURS["Simbraid"], markersize=4)
    times.set(xscale="log", yscale="log", xlim=span, ylim=span, xlabel="Edge time in SUMO, s", ylabel="In Simbraid, s")
    times.minorticks_off()
    times.legend()
    save(figure, name)
    agreeing = busy.filter((pl.col("travel_time_right") / pl.col("travel_time") - 1).abs() <= 0.15).height
    return f"{agreeing} of {busy.height} ({agreeing / busy.height:.0%})"


def cities(rivals: Rivals, folder: Path) -> list[str]:
    def line(name: str, theirs: tuple[float, ...], ours: Results, edges: str) -> str:
        figures = (cell for pair in zip(theirs, summary(ours), strict=True) for cell in compared(*pair))
        return row(name, *figures, edges, *(f"{ours.mean(count):g}" for count in ("teleports", "overlaps")))

    titles = ["Arrived: SUMO", "Simbraid", "Duration, s: SUMO", "Simbraid", "Time loss, s: SUMO", "Simbraid"]
    table = [header("Scenario", *titles, "Busy edges within 15%", "Teleports", "Overlaps")]
    for name, file in (("Bologna", "bologna-acosta/acosta.sumocfg"), ("Wildau", "wildau/wildau.sumocfg")):
        pair = rivals.run(folder / file)
        table.append(line(name, summary(pair[0]), pair[1], plot_city(name.lower(), pair)))
    grid = of_simbraid(folder / "grid30/steady.sumocfg", rivals.program)
    figure, axes = panels(3, 1.3)
    for index, label in enumerate(["Arrived", "Mean duration, s", "Mean time loss, s"]):
        bars(axes[index], {"": (STEADY_GRID[index], summary(grid)[index])}, label)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")
    save(figure, "grid")
    return [*table, line("Steady grid", STEADY_GRID, grid, "")]


def saturation_flow(results: Results) -> float:
    """From the headways after the fourth vehicle of each green, once the queue has formed."""
    greens = results.trips.filter(pl.col("time") > 200).sort("time").group_by("seed", (pl.col("time") - 30) // 90)
    headways = greens.agg(headway=pl.col("time").diff().slice(4))["headway"].to_list()
    return 3600 * sum(map(len, headways)) / float(sum(map(sum, headways)))


def saturation(rivals: Rivals) -> list[str]:
    pairs = {name: rivals.run(layouts.queue(driver)) for name, driver in layouts.DRIVERS.items()}
    flows = {name: (saturation_flow(theirs), saturation_flow(ours)) for name, (theirs, ours) in pairs.items()}
    figure, (axes,) = panels(1, 1.8)
    bars(axes, flows, "Saturation flow, vehicles an hour")
    figure.legend(loc="outside right center")
    save(figure, "saturation")
    return [header("Vehicles an hour", "SUMO", "Simbraid"), *(row(name, *compared(*flows[name])) for name in flows)]


def ring_flow(results: Results, density: int) -> float:
    late = results.roads.filter(pl.col("time") > 601)
    speed = late.select((pl.col("speed") * pl.col("density")).sum() / pl.col("density").sum()).item()
    return float(speed) * density * 3.6


def rings(rivals: Rivals) -> list[str]:
    table = [header("Vehicles per km", *map(str, DENSITIES))]
    figure, axes = panels(len(layouts.DRIVERS))
    for name, speed in RINGS:
        pairs = {each: rivals.run(layouts.ring(layouts.DRIVERS[name], speed, each), 600) for each in DENSITIES}
        theirs, ours = ([ring_flow(pair[side], density) for density, pair in pairs.items()] for side in (0, 1))
        panel = axes[list(layouts.DRIVERS).index(name)]
        panel.plot(DENSITIES, theirs, color=COLOURS["SUMO"])
        panel.plot(DENSITIES, ours, ".", color=COLOURS["Simbraid"])
        panel.set(title=name, xlabel="Vehicles per km", ylim=(0, 3000))
        table.append(row(f"{name}, {speed} m/s", *(compared(*pair)[1] for pair in zip(theirs, ours, strict=True))))
    axes[0].set_ylabel("Vehicles an hour")
    axes[-1].legend(list(COLOURS))
    save(figure, "ring")
    return table


def junctions(rivals: Rivals) -> list[str]:
    pairs = {name: rivals.run(layout) for name, layout in layouts.junctions().items()}
    figure, (axes,) = panels(1, 5)
    bars(axes, {name: (theirs.arrived, ours.arrived) for name, (theirs, ours) in pairs.items()}, "Arrivals in 30 min")
    axes.legend()
    save(figure, "junctions")
    titles = ["Arrived: SUMO", "Simbraid", "Duration, s: SUMO", "Simbraid", "Teleports: SUMO", "Simbraid", "Overlaps"]
    table = [header("Layout", *titles)]
    for name, (theirs, ours) in pairs.items():
        figures = compared(theirs.arrived, ours.arrived) + compared(theirs.mean("duration"), ours.mean("duration"))
        counts = (theirs.mean("teleports"), ours.mean("teleports"), ours.mean("overlaps"))
        table.append(row(name, *figures, *(f"{count:g}" for count in counts)))
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scenarios", type=Path, default=SCENARIOS, help="the folder of the three scenarios")
    parser.add_argument("--simbraid", type=Path, default=RELEASE)
    arguments = parser.parse_args()
    mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "validation", "font.size": 9})
    PLOTS.mkdir(exist_ok=True)

    rivals = Rivals(arguments.simbraid)
    sections = [cities(rivals, arguments.scenarios.resolve()), saturation(rivals), rings(rivals), junctions(rivals)]
    tables = ["\n".join(rows) + "\n" for rows in sections]
    print(*tables, sep="\n")
    page = re.sub(r"(?m)(^\|.*\n)+", lambda _: tables.pop(0), PAGE.read_text(encoding="utf-8"), count=len(tables))
    PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
