// A robot's mind. It wanders until it sees or hears of a threat, and then takes its place on a ring round that. Its
// place follows from its rank among the robots that it has heard lately, so the ring closes when one falls silent.

parameter radius: m = 1.2;
parameter top_speed: m/s = 0.35;
parameter clearance: m = 0.3;
/// How long a silent robot keeps its place.
parameter patience: s = 4;

input reading: events;
input message: events;
output send: events { values: [float] };
output steer: events { speed: m/s, turn_rate: rad/s };

/// The newest sighting that it knows of, as x, y and time.
state threat = [];
/// By their ids, each other robot's number and when it was last heard.
state heard = #{};
state drift = 0.0;

fn on_start() { after("talk", random(0, 0.5)); }

// The radio has no carrier sense, so each packet goes at a time of its own.
fn on_talk() {
    send.emit(#{ values: [me.number] + threat });
    after("talk", random(0.3, 0.7));
    drift = random(-0.5, 0.5);
}

fn on_message(message) {
    heard[message.sender] = [message.values[0], time];
    let sighting = message.values.extract(1);
    if !sighting.is_empty() && (threat.is_empty() || sighting[2] > threat[2]) { threat = sighting; }
}

fn on_reading(seen) {
    if seen.ranges.is_empty() { return; }
    let direction = me.heading + seen.bearings[0];
    threat = [me.x + seen.ranges[0] * cos(direction), me.y + seen.ranges[0] * sin(direction), time];
}

fn on_step() {
    // Where it wants to go in its own frame, with x ahead, and at most 1 long.
    let x = cos(drift);
    let y = sin(drift);
    if !threat.is_empty() {
        let angle = place();
        let east = threat[0] + radius * cos(angle) - me.x;
        let north = threat[1] + radius * sin(angle) - me.y;
        let urge = min(1, 3 * hypot(east, north));
        x = urge * cos(atan2(north, east) - me.heading);
        y = urge * sin(atan2(north, east) - me.heading);
    }
    // What is close pushes it away and sideways, so that it goes round.
    for (range, ray) in me.rays {
        if range < clearance {
            let direction = 2 * PI() * ray / me.rays.len() + 2.3;
            x += 2 * (1 - range / clearance) * cos(direction);
            y += 2 * (1 - range / clearance) * sin(direction);
        }
    }
    steer.emit(#{ speed: top_speed * clamp(x, 0, 1), turn_rate: clamp(2 * atan2(y, x), -2, 2) });
}

fn place() {
    let rank = 0;
    let living = 1;
    for other in heard.values() {
        if time - other[1] < patience {
            living += 1;
            if other[0] < me.number { rank += 1; }
        }
    }
    2 * PI() * rank / living
}
