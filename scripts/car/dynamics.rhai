// A car's motion under its brakes. While they are off, it goes at the speed of its driver in the traffic.

/// The time constant of the brakes' pressure.
parameter lag: s = 0.1;
/// The most that the tyres give.
parameter grip: m/s2 = 9;

input demand: m/s2 previous = 0;
input driven_speed: m/s previous = 0;
output speed: m/s;
output deceleration: m/s2;

fn on_step() {
    let target = min(demand, grip);
    if target > 0 || deceleration > 0.1 {
        let gained = (target - deceleration) * (1 - exp(-step / lag));
        speed = max(0, speed - target * step + gained * lag);
        deceleration += gained;
    } else {
        speed = driven_speed;
        deceleration = 0;
    }
}
