// Closes a street half-way through the run. Connect `commands` to the traffic's `commands`.

/// The street to close: its name, or the id of a way or a road. The default is the map's main street.
parameter road = "";
/// When to close it. The default is half-way through the run, or after 10 minutes if it has no duration.
parameter at: s = run_start + (run_duration ?? 1200) / 2;

output commands: events { command: text, road: text };

state closed = false;

fn on_step() {
    if !closed && time >= at {
        commands.emit(#{ command: "close", road: if road == "" { main_street() } else { road } });
        closed = true;
    }
}

// The street with the most metres of lane; on a map without names, the road in the middle.
fn main_street() {
    let best = map.nearest_road(0, 0).id;
    let most = 0.0;
    for name in map.road_names() {
        let metres = 0.0;
        for id in map.roads(name) {
            let facts = map.road(id);
            metres += facts.length * facts.lanes;
        }
        if metres > most {
            best = name;
            most = metres;
        }
    }
    best
}
