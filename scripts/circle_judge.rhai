// Watches the true positions for a circle: every radius within 2% of their mean, which is 0.25 m or more, and every
// angle between neighbours within 2 degrees of its share.

parameter sensing_range: m = 6;
/// How long the circle must last.
parameter hold: s = 30;
/// Whether the run ends once it has.
parameter stop = false;

input robots: table;
/// Whether a chain of sightings joined all robots at the start.
metric connected = false;
metric converged = false;
/// When the first circle that lasted was formed; -1 without one.
metric formed_at: s = -1;

state since = ();

fn on_step() {
    if time == run_start { connected = is_connected(); }
    if converged { return; }
    since = if is_circle() { since ?? time } else { () };
    if time - (since ?? time) >= hold {
        converged = true;
        formed_at = since;
        if stop { end_run(); }
    }
}

fn is_connected() {
    let reached = robots.id == robots.id[0];
    for pass in 1..robots.len() {
        for robot in robots.filter(reached) {
            reached = reached || hypot(robots.x - robot.x, robots.y - robot.y) <= sensing_range;
        }
    }
    reached.all()
}

fn is_circle() {
    let east = robots.x - robots.x.mean();
    let north = robots.y - robots.y.mean();
    let radii = hypot(east, north);
    if radii.mean() < 0.25 || abs(radii / radii.mean() - 1).max() > 0.02 { return false; }
    let angles = to_degrees(atan2(north, east)).to_array();
    angles.sort();
    angles.push(angles[0] + 360);
    for i in 1..angles.len() {
        if abs(angles[i] - angles[i - 1] - 360 / robots.len()) > 2 { return false; }
    }
    true
}
