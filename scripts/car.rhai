// A car on a level road, as a plant for `cruise_control.rhai`.
//
//   cruise_control.force --> car.force
//   car.speed ------------> cruise_control.speed

parameter mass: kg = 1500;
/// Air resistance over the square of the speed.
parameter drag: kg/m = 0.4;

/// `previous` gives the force that acted during the step which ends now. So the speed does not
/// depend on the force of this instant, and the loop with the controller is not algebraic.
input force: N previous = 0;

output speed: m/s = 0;

/// How far the car has gone.
metric distance: m = 0;

fn on_step() {
    if time > run_start {
        distance += speed * step;
        speed += (force - drag * speed ** 2) / mass * step;
    }
}
