// The V2X unit: tells others when this car brakes hard, and warns of a car ahead that does.

parameter heeds = true;
/// The deceleration from which braking counts as hard.
parameter hard: m/s2 = 4;
/// How long a warning holds.
parameter hold: s = 2;

input pedal: m/s2;
input fixes: events;
input alerts: events;
output broadcast: events { text: text, value: float, lifetime: s };
output warning: m/s2;

state fix = ();

fn on_pedal(demand) {
    if demand >= hard { broadcast.emit(#{ text: "braking", value: demand, lifetime: 1 }); }
}

fn on_fixes(latest) { fix = latest; }

fn on_alerts(alert) {
    if heeds && fix != () && is_ahead(alert) {
        warning = alert.value;
        after("clear", hold);
    }
}

fn on_clear() { warning = 0; }

// Within 60 m ahead, near this car's line, and going its way.
fn is_ahead(other) {
    let east = other.x - fix.x;
    let north = other.y - fix.y;
    let ahead = east * cos(other.heading) + north * sin(other.heading);
    let aside = north * cos(other.heading) - east * sin(other.heading);
    ahead > 0 && ahead < 60 && abs(aside) < 6 && cos(other.heading - fix.heading) > 0.7
}
