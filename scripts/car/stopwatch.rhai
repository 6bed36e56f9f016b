// Times each hop of a warning through this car. It only watches.

input stamp: events;
input at_v2x: m/s2;
input alerts: events;
input at_gateway: m/s2;
input at_brake: m/s2;
input at_road: events;
output hops: events { hop: text, latency: s };

/// From the pedal over the body bus to the V2X unit.
metric sender_bus: s = ();
/// From the sender's radio to this one.
metric radio: s = ();
/// From the V2X unit over the body bus to the gateway.
metric receiver_bus: s = ();
/// Through the gateway and over FlexRay to the brake controller.
metric gateway: s = ();
/// From there until the car slows in the traffic.
metric actuation: s = ();

/// When each place last saw it.
state seen = #{};

fn on_stamp(stamp) { seen.pedal = time; }
fn on_at_v2x(demand) { if demand > 0 { sender_bus = lap("sender_bus", seen.pedal); } }

fn on_alerts(alert) {
    seen.radio = time;
    seen.age = alert.age;
}

// Only an alert that the V2X unit heeds gets this far.
fn on_at_gateway(demand) {
    if demand > 0 {
        radio = lap("radio", time - seen.age);
        receiver_bus = lap("receiver_bus", seen.radio);
        seen.gateway = time;
    }
}

fn on_at_brake(demand) {
    if demand > 0 {
        gateway = lap("gateway", seen.gateway);
        seen.brake = time;
    }
}

fn on_at_road(command) {
    if "brake" in seen { actuation = lap("actuation", seen.remove("brake")); }
}

fn lap(hop, since) {
    hops.emit(#{ hop: hop, latency: time - since });
    time - since
}
