// The engine's controller, which reports its speed.

const IDLE = 800;

input speed: km/h = 0;
output revolutions: rpm;

fn on_step() { revolutions = max(IDLE, 45 * speed); }
