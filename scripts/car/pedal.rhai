// The brake pedal's sensor.

input stamp: events { deceleration: m/s2, duration: s };
output demand: m/s2;

fn on_stamp(stamp) {
    demand = stamp.deceleration;
    after("release", stamp.duration);
}

fn on_release() { demand = 0; }
