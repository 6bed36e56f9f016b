// The minds of a whole group, written on columns: each row uses only its own robot's values. Near echoes push and far
// ones pull, and all keep to one course by odometry.

/// The gap that it wants to an echo.
parameter gap: m = 0.35;
/// How strongly an echo beyond that pulls.
parameter cohesion = 0.8;
parameter cruise: m/s = 0.2;

input robots: table;
output steer: events { id: text, speed: m/s, turn_rate: rad/s };

const SONARS = ["ahead", "left", "left_back", "behind", "right_back", "right"];

fn on_step() {
    // The course is east, here in each robot's own frame.
    let forward = cos(robots.heading);
    let left = -sin(robots.heading);
    for (name, i) in SONARS {
        let range = robots[name];
        let pull = choose(range < gap, 4 * (range / gap - 1), choose(range < 2.5, cohesion * min(range - gap, 0.6), 0));
        forward += pull * cos(i * PI() / 3);
        left += pull * sin(i * PI() / 3);
    }
    // What is dead ahead is passed on the freer side.
    left += choose(robots.ahead < gap, choose(robots.left > robots.right, 1.5, -1.5), 0);
    let speed = clamp(min(cruise * forward, 2 * robots.ahead - 0.06), 0, 0.35);
    steer.emit(#{ id: robots.id, speed: speed, turn_rate: clamp(2 * atan2(left, forward), -2, 2) });
}
