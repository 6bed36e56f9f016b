// Runs one signal by its queues. Connect the traffic's `signals` to it, and `commands` back.
// The plan's even phases must be greens, each followed by its yellow.

/// The id of the signal.
parameter signal = "";
/// A green lasts at least this long, and then for as long as nobody waits at red.
parameter shortest: s = 8;
/// While its own queue is still leaving, it lasts up to this long.
parameter longest: s = 40;
parameter yellow: s = 3;

input signals: table;
output commands: events { command: text, signal: text, phase: int };

/// How often a green was ended.
metric switches = 0;

fn on_start() {
    show(0);
}

fn on_step() {
    let now = signals.find(signal);
    if now.phase % 2 == 1 {
        if now.elapsed >= yellow {
            show((now.phase + 1) % now.phases);
        }
    } else if now.standing_at_red > 0 && now.elapsed >= if now.standing_at_green > 0 { longest } else { shortest } {
        show(now.phase + 1);
        switches += 1;
    }
}

// Without a `duration`, the phase holds until the next command.
fn show(phase) {
    commands.emit(#{ command: "phase", signal: signal, phase: phase });
}
