//! The outputs of `mobility`, which are like those of `traffic`.

use std::sync::{Arc, LazyLock};

use simbraid_engine::{Column, LazyColumn, Port, Table, Text, Value};
use simbraid_roads::{Network, Point};

use super::Member;
use super::mover::{CLASS, Location, Mover};
use crate::vehicle_type::VehicleType;
use crate::{ports, tables};

pub(super) fn vehicles(map: &str) -> Port {
    tables::vehicles(map).doc("The vehicles on the map, in the order of their groups, and then those of `external`.")
}

/// The length and the width of every vehicle.
pub(super) fn size() -> [f32; 2] {
    let car = VehicleType::usual(Default::default(), CLASS);
    [car.length, car.width]
}

/// Takes each row's key, place and speed, with the guests' last. Poses are worked out once, and only if they are read.
pub(super) fn table(
    network: &Arc<Network>,
    members: &Arc<[Member]>,
    rows: impl Iterator<Item = (u64, (Location, f64))>,
    guest_ids: Vec<Text>,
) -> Table {
    let (keys, (locations, speeds)): (Vec<_>, (Vec<_>, Vec<_>)) = rows.unzip();
    let (count, keys, locations) = (keys.len(), Arc::new(keys), Arc::new(locations));
    let (map, located) = (network.clone(), locations.clone());
    let poses = Arc::new(LazyLock::new(move || located.iter().map(|at| at.pose(&map)).collect::<Vec<_>>()));
    let of_pose = |value: fn(&(Point, f64)) -> f64| {
        let poses = poses.clone();
        LazyColumn::new(move || Column::Float(poses.iter().map(value).collect()))
    };
    let constant = |value: f32| LazyColumn::new(move || Column::Float(vec![value.into(); count]));
    let (members, numbers, [length, width]) = (members.clone(), keys.clone(), size());
    let of_locations = |compute: fn(&Network, &[Location]) -> Column| {
        let (map, locations) = (network.clone(), locations.clone());
        LazyColumn::new(move || compute(&map, &locations))
    };
    let columns = [
        LazyColumn::new(move || {
            let own = numbers.iter().map_while(|&key| Some(members.get(key as usize)?.id.clone()));
            Column::Text(own.chain(guest_ids).collect())
        }),
        of_pose(|pose| pose.0.x),
        of_pose(|pose| pose.0.y),
        of_pose(|pose| pose.1),
        LazyColumn::new(move || Column::Float(speeds)),
        constant(length),
        constant(width),
        of_locations(|map, all| Column::Int(all.iter().map(|at| at.level(map).into()).collect())),
        LazyColumn::new(move || Column::Text(vec!["car".into(); count])),
        of_locations(|map, all| {
            let road = |at: &Location| at.lane(map).map(|lane| map[map[lane].road].id.clone()).unwrap_or_default();
            Column::Text(all.iter().map(road).collect())
        }),
        of_locations(|map, all| {
            Column::Int(all.iter().map(|at| at.lane(map).map_or(0, |lane| map[lane].number.into())).collect())
        }),
    ];
    Table::new(keys, columns)
}

pub(super) fn arrivals() -> Port {
    let fields = ports::arrivals().fields.into_iter().take(5);
    Port::events("arrivals", fields).doc("One event for each vehicle that arrives.")
}

pub(super) fn arrival(member: &Member, mover: &Mover, time: f64) -> [Value; 5] {
    [
        member.id.clone().into(),
        (time - member.start.seconds()).into(),
        mover.distance.into(),
        mover.time_loss.into(),
        0.0.into(),
    ]
}
