// Waits until one equipped car closely follows another, makes the first brake hard, and follows the two.
// The run ends when that car's brake is released.

parameter deceleration: m/s2 = 8;
/// How fast both must go.
parameter least_speed: m/s = "20km/h";
parameter widest_gap: m = 15;
/// How long the cars' electronics have to come up.
parameter settling: s = 1;

input vehicles: table;
input equipped: table;
output stamp: events { id: text, deceleration: m/s2, duration: s };
output pair: events { gap: m, leader_speed: m/s, follower_speed: m/s, time_to_collision?: s };

metric min_gap: m = ();
/// A minute stands for any longer time, and for cars that never close in.
metric min_time_to_collision: s = ();

state ready_at = ();
state chosen = ();

fn on_step() {
    if equipped.is_empty() { return; }
    ready_at = ready_at ?? time + settling;
    if chosen != () {
        follow(vehicles.find(chosen[0]), vehicles.find(chosen[1]));
    } else if time >= ready_at {
        chosen = closest_pair();
        // The driver knows nothing of the simulation's steps.
        if chosen != () { after("stop", random(0, step)); }
    }
}

fn on_stop() {
    stamp.emit(#{ id: chosen[0], deceleration: deceleration, duration: 3 });
    after("released", 3);
}

fn on_released() { end_run(); }

fn gap(leader, follower) {
    hypot(leader.x - follower.x, leader.y - follower.y) - (leader.length + follower.length) / 2
}

fn closest_pair() {
    let fast = vehicles.filter(vehicles.speed >= least_speed);
    let best = ();
    let least = widest_gap;
    for leader in fast {
        if equipped.find(leader.id) == () { continue; }
        let behind = (leader.x - fast.x) * cos(leader.heading) + (leader.y - fast.y) * sin(leader.heading) > 0;
        for follower in fast.filter(behind && fast.road == leader.road && fast.lane == leader.lane) {
            if gap(leader, follower) < least && equipped.find(follower.id) != () {
                least = gap(leader, follower);
                best = [leader.id, follower.id];
            }
        }
    }
    best
}

fn follow(leader, follower) {
    if leader == () || follower == () { return; }
    let row = #{ gap: gap(leader, follower), leader_speed: leader.speed, follower_speed: follower.speed };
    min_gap = min(min_gap ?? row.gap, row.gap);
    if follower.speed > leader.speed { row.time_to_collision = row.gap / (follower.speed - leader.speed); }
    min_time_to_collision = min(min_time_to_collision ?? 60, row.time_to_collision ?? 60);
    pair.emit(row);
}
