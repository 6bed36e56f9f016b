// A slow zone that each vehicle watches for itself. Run it with `per: traffic.vehicles` and a
// `step`, and connect `commands` to the traffic's `commands`.

parameter centre_x: m = 0;
parameter centre_y: m = 0;
parameter radius: m = 300;
parameter limit: m/s = "20km/h";
/// The share of drivers who obey.
parameter compliance = 0.9;

/// Each event names the vehicle whose instance sent it. Without `speed`, it lifts the limit.
output commands: events { command: text, speed?: m/s } by vehicle;
/// Whether the vehicle is in the zone. Those of all vehicles form the table `instances`.
output inside: bool;

state obeys = random() < compliance;

/// How often a vehicle entered the zone.
metric entries = 0;

fn on_step() {
    let is_inside = hypot(me.x - centre_x, me.y - centre_y) < radius;
    if is_inside == inside {
        return;
    }
    inside = is_inside;
    if inside {
        entries += 1;
    }
    if obeys {
        commands.emit(#{ command: "speed", speed: if inside { limit } });
    }
}
