// A door's ECU: it needs its bus from when the door is opened until a while after it has shut.

/// When somebody opens the door.
parameter opens_at: s = 1;
/// When it is shut again.
parameter shuts_at: s = 2;
output control: events { command: text };
output write: events { signal: text, label: text };

fn on_start() {
    at("opened", opens_at);
    at("shut", shuts_at);
}

fn on_opened() {
    control.emit(#{ command: "request" });
    write.emit(#{ signal: "Latch", label: "open" });
}

fn on_shut() {
    write.emit(#{ signal: "Latch", label: "shut" });
    after("done", "300ms");
}

fn on_done() { control.emit(#{ command: "release" }); }
