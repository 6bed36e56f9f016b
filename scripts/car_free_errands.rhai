// Replaces a population's choices. Connect its `activity`, `place` and `mode` to these.

/// Nobody takes the car from home for less than this.
parameter shortest_drive: m = 1500;
/// Where everyone goes to relax while it is light.
parameter green = "";

input activity: decision;
input place: decision;
input mode: decision;

/// The drives that were made another way.
metric drives_saved = 0;

fn hour() { time / 3600 % 24 }

// The shops are shut at night.
fn on_activity(person) {
    if person.suggested == "chore" && !(hour() in 7..20) { person.state } else { person.suggested }
}

fn on_place(trip) {
    if trip.purpose == "relax" && green != "" && hour() in 8..19 { green } else { trip.suggested }
}

fn on_mode(trip) {
    if trip.suggested != "car" || trip.distance >= shortest_drive || trip.from != trip.home {
        return trip.suggested;
    }
    drives_saved += 1;
    if trip.has_bicycle && trip.weather == "dry" { "bicycle" } else { "walk" }
}
