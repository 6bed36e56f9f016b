// A street becomes almost impassable, and the first equipped car that crawls on it warns the others.
// Connect `vehicles` from the traffic, `equipped` from the radio, `commands` to the traffic and `send` to the radio.

/// The street: its name, or the id of a way or a road.
parameter street: text;
parameter at: s = "5min";
/// The time between warnings, for as long as equipped cars are caught.
parameter repeat: s = "1min";

input vehicles: table;
input equipped: table;
output commands: events { command: text, road: text, speed: m/s };
output send: events { id: text, text: text, lifetime: s, radius: m };

state roads = [];
state next_warning = 0.0;

fn on_step() {
    if roads.is_empty() && time >= at {
        roads = map.roads(street);
        commands.emit(#{ command: "speed", road: street, speed: 0.5 });
    }
    if time < next_warning { return; }
    for road in roads {
        for car in vehicles.filter(vehicles.road == road) {
            if equipped.find(car.id) != () {
                send.emit(#{ id: car.id, text: street, lifetime: repeat, radius: 1500 });
                next_warning = time + repeat;
                return;
            }
        }
    }
}
