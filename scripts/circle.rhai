// A robot's mind. It finds the widest gap between the robots that it sees, and moves towards the place from which the
// two beside that gap make a corner of a regular polygon.

/// The number of corners.
parameter count = 7;
/// The share of the way that it goes before it looks again.
parameter gain = 0.5;
/// Whether it waits while another robot is close ahead.
parameter avoid = false;

input reading: events;
input done: events;
output sense: events { sensor: text };
output move: events { turn: rad, distance: m };
output steer: events { speed: m/s };

/// What is left of its way while it waits.
state postponed = 0.0;

fn on_start() { sense.emit(#{ sensor: "eye" }); }
fn on_done(done) { sense.emit(#{ sensor: "eye" }); }

fn on_reading(seen) {
    if seen.sensor == "eye" {
        let goal = goal(seen.ranges, seen.bearings);
        move.emit(#{ turn: atan2(goal.y, goal.x), distance: gain * hypot(goal.x, goal.y) });
    } else if avoid && !seen.ranges.is_empty() && me.speed > 0 {
        postponed = me.remaining;
        steer.emit(#{ speed: 0 });
    } else if postponed > 0 && seen.ranges.is_empty() {
        move.emit(#{ turn: 0, distance: postponed });
        postponed = 0.0;
    }
}

// In its own frame, with x ahead.
fn goal(ranges, bearings) {
    let others = [];
    for (bearing, i) in bearings {
        others.push(#{ bearing: bearing, x: ranges[i] * cos(bearing), y: ranges[i] * sin(bearing) });
    }
    if others.is_empty() { return #{ x: 0.0, y: 0.0 }; }
    if others.len() == 1 { return #{ x: others[0].x / 2, y: others[0].y / 2 }; }

    others.sort(|a, b| if a.bearing < b.bearing { -1 } else if a.bearing > b.bearing { 1 } else { 0 });
    let a = others[-1];
    let b = others[0];
    let widest = b.bearing - a.bearing + 2 * PI();
    for i in 1..others.len() {
        if others[i].bearing - others[i - 1].bearing > widest {
            a = others[i - 1];
            b = others[i];
            widest = b.bearing - a.bearing;
        }
    }
    let bulge = tan(PI() / count) / 2;
    #{ x: (a.x + b.x) / 2 + bulge * (b.y - a.y), y: (a.y + b.y) / 2 - bulge * (b.x - a.x) }
}
