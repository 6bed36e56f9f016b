// An active suspension that damps the chassis as if it hung from the sky, within what its actuator can do.

/// The force for each m/s of the chassis. Zero leaves the suspension passive.
parameter damping = 4000;
parameter max_force: kN = 2.5;

input speed: m/s;
input position: m;
output force: N;

/// The highest that the chassis has been.
metric peak: m = 0;

fn on_step() {
    force = clamp(-damping * speed, -1000 * max_force, 1000 * max_force);
    peak = max(peak, position);
}
