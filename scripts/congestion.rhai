// Watches all vehicles at once, by columns. Give it a `step`, and connect `traffic.vehicles` to it.

/// A vehicle slower than this counts as queueing.
parameter crawl: m/s = "5km/h";

input vehicles: table { x: m, y: m, speed: m/s };

output mean_speed: m/s;
output queueing: int;
/// An event for each queueing vehicle, at each step.
output queues: events { id: text, x: m, y: m };

/// The most vehicles that queued at once.
metric longest_queue = 0;

fn on_step() {
    let slow = vehicles.filter(vehicles.speed < crawl);
    mean_speed = vehicles.speed.mean();
    queueing = slow.len();
    longest_queue = max(longest_queue, queueing);
    queues.emit(slow);
}
