// The minds of a whole group, written on columns: each row uses only its own robot's values. Echoes pull, near ones
// push, and all keep to one course by odometry.

/// The gap that it wants to an echo.
parameter gap: m = 0.35;
/// How strongly echoes pull, as a share of the course.
parameter cohesion = 0.4;
parameter cruise: m/s = 0.2;

input robots: table;
output steer: events { id: text, speed: m/s, turn_rate: rad/s };

const SONARS = ["ahead", "left", "left_back", "behind", "right_back", "right"];

fn on_step() {
    // In each robot's own frame, with x ahead.
    let pull_x = 0.0;
    let pull_y = 0.0;
    let push_x = 0.0;
    let push_y = 0.0;
    for (name, i) in SONARS {
        let heard = choose(robots[name] < 3, 1, 0);
        let close = max(1 - robots[name] / gap, 0);
        pull_x += heard * cos(i * PI() / 3);
        pull_y += heard * sin(i * PI() / 3);
        push_x -= close * cos(i * PI() / 3);
        push_y -= close * sin(i * PI() / 3);
    }
    // The course is east. The pull stays weaker than that, so that no pillar holds a robot back.
    let pull = cohesion / max(hypot(pull_x, pull_y), 1);
    let forward = cos(robots.heading) + pull * pull_x + 4 * push_x;
    let left = -sin(robots.heading) + pull * pull_y + 4 * push_y;
    // It never stands while the way ahead is free, and it keeps turning one way while that is not.
    let speed = clamp(min(max(cruise * forward, 0.1), robots.ahead - 0.1), 0, 0.35);
    let turn_rate = choose(robots.ahead < 0.2, choose(robots.turn_rate < 0, -1.5, 1.5), clamp(atan2(left, forward), -1.5, 1.5));
    steer.emit(#{ id: robots.id, speed: speed, turn_rate: turn_rate });
}
