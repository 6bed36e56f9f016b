// A PI controller that holds a car's speed. It thinks in km/h and kN, and its connections convert.

/// The speed to hold. Like every scalar parameter, a connection can change it during the run.
parameter target: km/h = 90;
/// kN for each km/h of error.
parameter proportional = 0.4;
/// kN for each km/h of error and second.
parameter integral = 0.08;
parameter max_force: kN = 4;

input speed: km/h;
output force: kN;

state error_sum = 0.0;

/// How far the speed rose above the target.
metric overshoot: km/h = 0;
/// The target less the speed, at the last step.
metric error: km/h = 0;

fn on_step() {
    error = target - speed;
    overshoot = max(overshoot, -error);

    let wanted = proportional * error + integral * error_sum;
    force = clamp(wanted, -max_force, max_force);
    // The sum rests while the force is at its limit, so that it does not wind up.
    if force == wanted {
        error_sum += error * step;
    }
}
