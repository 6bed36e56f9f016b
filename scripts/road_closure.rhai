// Closes a street half-way through the run. Connect `commands` to the traffic's `commands`.

/// The street to close: its name, or the id of a way or a road.
parameter road = "Mannerheimintie";
/// When to close it. The default is half-way through the run, or after 10 minutes if it has no duration.
parameter at: s = run_start + (run_duration ?? 1200) / 2;

output commands: events { command: text, road: text };

state closed = false;

fn on_step() {
    if !closed && time >= at {
        commands.emit(#{ command: "close", road: road });
        closed = true;
    }
}
