//! The event and decision ports of `traffic`, each beside the code that reads or fills it.

use simbraid_engine::{Batch, Field, Kind, Port, Result, Table, Value};
use simbraid_roads::Network;

use crate::world::{Affected, Arrival, Guest, Incident, Intervention};

pub(crate) fn trips() -> Port {
    let optional = |name, doc| Field::text(name).optional().doc(doc);
    let fields = [
        Field::text("id").doc("The vehicle's name. No two vehicles under way may share one."),
        optional("from", "Where the trip begins: a road's id, a street, an address, an intersection or coordinates."),
        optional("to", "Where it ends, given in the same ways."),
        optional("type", "The name of a vehicle type. Without it, `car`."),
        optional("via", "Places to pass on the way, split by `;`. Not with `route` or `stops`."),
        optional(
            "route",
            "The ids of all its roads, split by spaces. `from` and `to` may then give places on the first and last.",
        ),
        optional(
            "stops",
            "Places or bus stops to halt at, split by `;`: each for 20 s, or as in `Kaivokatu 8 for 45s`.",
        ),
        optional(
            "roam",
            "`walk` to go on by random turns, or `sightseeing` to keep returning. The run then needs a `duration`.",
        ),
        Field::float("from_position", "m").optional().doc("How far along its first road it begins."),
        Field::float("to_position", "m").optional().doc("How far along its last road it ends."),
    ];
    Port::events("trips", fields).doc("Trips to make. Each departs as soon as its first road has room.")
}

pub(crate) fn speed_factor() -> Port {
    let doc = "Multiplies every speed limit, as bad weather does. From 0.05 to 2.";
    Port::tunable(Field::new("speed_factor", Kind::Float).doc(doc), 1.0).within([0.05, 2.0])
}

const GUEST_LENGTH: f64 = 5.0;
const GUEST_WIDTH: f64 = 1.8;

pub(crate) fn external(map: &str) -> Port {
    let columns = [
        Field::float("x", "m").doc("The middle of its body, east of the map's origin."),
        Field::float("y", "m").doc("The middle of its body, north of the map's origin."),
        Field::float("heading", "rad").doc("Its direction, counter-clockwise from east."),
        Field::float("speed", "m/s").doc("Its speed."),
        Field::float("length", "m").default(GUEST_LENGTH).doc("The length of its body."),
        Field::float("width", "m").default(GUEST_WIDTH).doc("The width of its body."),
    ];
    Port::table("external", columns)
        .frame(map)
        .extrapolated()
        .merged()
        .doc("Vehicles that are moved from outside, in any number of tables. The others react to them.")
}

/// The rows of `external` that have a usable pose and size, carried on for `ahead` seconds.
pub(crate) fn guests(table: &Table, ahead: f64) -> Vec<Guest> {
    let guest = |row: usize| {
        let [x, y, heading, speed, length, width] = [1, 2, 3, 4, 5, 6].map(|field| table.column(field).floats()[row]);
        let size = [(length, GUEST_LENGTH), (width, GUEST_WIDTH)];
        let size @ [length, width] = size.map(|(given, usual)| if given.is_nan() { usual } else { given });
        let usable = [x, y, heading].iter().all(|value| value.abs() < 1e8)
            && speed.abs() < 1e3
            && size.iter().all(|&size| size > 0.0 && size < 1e3);
        let centre = [x + libm::cos(heading) * speed * ahead, y + libm::sin(heading) * speed * ahead];
        let (id, speed) = (table.ids()[row].clone(), speed.max(0.0) as f32);
        usable.then_some(Guest { id, centre, heading, speed, length: length as f32, width: width as f32 })
    };
    (0..table.len()).filter_map(guest).collect()
}

pub(crate) fn arrivals() -> Port {
    let fields = [
        Field::text("id").doc("The vehicle's name."),
        Field::float("duration", "s").doc("The time from its departure to its arrival."),
        Field::float("distance", "m").doc("How far it drove."),
        Field::float("time_loss", "s").doc("The time that it lost by driving below its desired speed."),
        Field::float("depart_delay", "s").doc("The time from the trip's request to its departure."),
        Field::text("type").doc("Its type."),
        Field::float("energy", "J").doc("The energy that it drew from its tank, its battery or its rider."),
        Field::float("co2", "kg").doc("The CO2 from its exhaust."),
    ];
    Port::events("arrivals", fields).doc("One event for each trip that ends.")
}

pub(crate) fn arrival_event(arrival: Arrival) -> [Value; 8] {
    let Arrival { id, kind, duration, distance, time_loss, depart_delay, energy, co2, .. } = arrival;
    [
        id.into(),
        duration.into(),
        distance.into(),
        time_loss.into(),
        depart_delay.into(),
        kind.into(),
        energy.into(),
        co2.into(),
    ]
}

pub(crate) fn interventions() -> Port {
    let fields = [
        Field::text("id").doc("The vehicle's name."),
        Field::text("kind").doc("`gridlock`, `divert`, `teleport`, `move_start`, `skip`, `cut_short` or `cancel`."),
        Field::text("cause").doc("Why."),
        Field::text("road").doc("Where."),
        Field::float("waited", "s").doc("How long the vehicle had stood."),
    ];
    Port::events("interventions", fields)
        .doc("Each gridlock, and each time that a trip was changed to keep the traffic going.")
}

pub(crate) fn intervention_event(network: &Network, incident: Incident) -> [Value; 5] {
    let kind = match incident.intervention {
        Intervention::Gridlock => "gridlock",
        Intervention::Divert => "divert",
        Intervention::Teleport => "teleport",
        Intervention::MoveStart => "move_start",
        Intervention::CutShort => "cut_short",
        Intervention::Cancel => "cancel",
        Intervention::Skip => "skip",
    };
    let road = network[incident.road].id.clone();
    [incident.id.into(), kind.into(), incident.cause.into(), road.into(), f64::from(incident.waited).into()]
}

pub(crate) fn detour() -> Port {
    let questions = [
        Field::text("id").doc("The vehicle's name."),
        Field::text("road").doc("The first newly closed road on its route."),
        Field::float("distance", "m").doc("How far it has to go to that road."),
    ];
    let answer = Field::new("reroute", Kind::Bool)
        .doc("True to find a new route now; false to drive on, and find one on the road before the closure.");
    Port::decision("detour", questions, [answer])
        .doc("Asked of each vehicle whose route crosses a road that has just closed. Unconnected, all reroute now.")
}

pub(crate) fn detour_questions(network: &Network, affected: &[Affected]) -> Result<Batch> {
    let mut questions = Batch::new(&detour().fields);
    for vehicle in affected {
        let road = network[vehicle.road].id.clone();
        questions.push([vehicle.id.clone().into(), road.into(), vehicle.distance.into()])?;
    }
    Ok(questions)
}
