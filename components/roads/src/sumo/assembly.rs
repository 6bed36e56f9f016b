//! Puts the roads, lanes and links of a SUMO network into the order of a [`Network`].

use simbraid_engine::{Error, Result};

use super::Scenery;
use super::net::{self, Connection, Function, MAX_LINKS, Net, SHORTEST, Street};
use super::programs::Programs;
use crate::geometry::{Path, Point};
use crate::network::right_of_way::{Relation, RightOfWay};
use crate::network::{Junction, JunctionId, Lane, LaneId, Link, LinkId, Network, Road, RoadId, Rule, SignalId};
use crate::rules::{Access, Side};

/// The most lanes that one connection passes inside its junction. SUMO writes one or two.
const MAX_CHAIN: usize = 4;
/// The kinds of street that netconvert takes from OpenStreetMap.
const CLASSES: &str = "motorway motorway_link trunk trunk_link primary primary_link secondary secondary_link tertiary \
    tertiary_link unclassified residential living_street service track path footway cycleway pedestrian steps rail tram";

/// Where the parts of a file went.
pub(super) struct Order {
    lanes: Vec<Option<LaneId>>,
    /// The connection that each link came from.
    pub(super) connections: Vec<u32>,
    /// The file's junction that each one came from.
    pub(super) junctions: Vec<usize>,
}

impl Order {
    pub(super) fn lane(&self, lane: u32) -> Option<LaneId> {
        self.lanes[lane as usize]
    }
}

pub(super) fn assemble(net: &Net) -> Result<(Network, Scenery, Order)> {
    if net.streets.is_empty() {
        return Err(Error::new("it has no roads").help("a SUMO network has `<edge>` elements"));
    }
    let mut order = Order { lanes: vec![None; net.lanes.len()], connections: Vec::new(), junctions: along_curve(net) };
    let mut scenery = Scenery { unmodelled: net.unmodelled.clone(), ..Scenery::default() };
    let mut network = Network { side: net.side, ..Network::default() };
    for (id, &index) in (0..).map(JunctionId).zip(&order.junctions) {
        let net::Junction { id: name, position, .. } = &net.junctions[index];
        if scenery.junctions.insert(name.clone(), id).is_some() {
            return Err(Error::new(format!("the junction `{name}` is defined twice")));
        }
        network.junctions.push(Junction { position: *position, signal: None, incoming: 0..0, links: 0..0 });
    }
    add_roads(net, &scenery, &mut network, &mut order)?;
    add_links(net, &mut network, &mut order)?;
    let road_of = |edge: u32| Some(network[order.lane(net.edges[edge as usize].lanes.start)?].road);
    let opposite = |street: &Street| road_of(*net.edge_ids.get(street.opposite.as_ref()?)?);
    let pairs = net.streets.iter().filter_map(|street| road_of(street.edge).zip(opposite(street)));
    scenery.single_tracks = pairs.map(|(road, other)| (road, (other, shared_access(&network, road, other)))).collect();
    let rings: Vec<_> = net.roundabouts.iter().filter_map(|&edge| road_of(edge)).collect();
    rings.into_iter().for_each(|road| network.roads[road.index()].roundabout = true);
    Ok((network, scenery, order))
}

/// Who may use the lanes of `road` that are also lanes of `other`, in the opposite direction.
fn shared_access(network: &Network, road: RoadId, other: RoadId) -> Access {
    let coincide = |ours: &Path, theirs: &Path| theirs.locate(ours.at(ours.length() / 2.0)).1 < 0.5;
    let shared = |&lane: &LaneId| {
        network[other].lanes().any(|theirs| coincide(network.lane_path(lane), network.lane_path(theirs)))
    };
    network[road].lanes().filter(shared).fold(Access::NONE, |access, lane| access | network[lane].access)
}

/// The junctions along a Hilbert curve, so that any run of them lies close together.
fn along_curve(net: &Net) -> Vec<usize> {
    const CELLS: u32 = 1 << 16;
    let positions = || net.junctions.iter().map(|junction| junction.position);
    let least = positions().reduce(|a, b| Point::new(a.x.min(b.x), a.y.min(b.y))).unwrap_or_default();
    let size = positions().map(|at| (at.x - least.x).max(at.y - least.y)).fold(1.0, f64::max);
    let mut order: Vec<_> = (0..net.junctions.len()).collect();
    order.sort_by_cached_key(|&index| {
        let cell = (net.junctions[index].position - least) * (f64::from(CELLS - 1) / size);
        let (mut x, mut y, mut along) = (cell.x as u32, cell.y as u32, 0);
        for bit in (0..CELLS.ilog2()).rev() {
            let (east, north) = (x >> bit & 1, y >> bit & 1);
            along = along << 2 | (3 * east) ^ north;
            if north == 0 {
                (x, y) = if east == 1 { (!y, !x) } else { (y, x) };
            }
        }
        along
    });
    order
}

fn add_roads(net: &Net, scenery: &Scenery, network: &mut Network, order: &mut Order) -> Result<()> {
    let mut places = vec![usize::MAX; net.edges.len()];
    net.approaches.iter().enumerate().for_each(|(place, &edge)| places[edge as usize] = place);
    let mut streets = Vec::with_capacity(net.streets.len());
    for street in &net.streets {
        let [from, to] = street.ends.each_ref().map(|id| {
            let unknown = || Error::unknown("junction", id, net.junctions.iter().map(|junction| &junction.id));
            scenery.junctions.get(id).copied().ok_or_else(|| unknown().context(format!("edge `{}`", street.id)))
        });
        streets.push((to?, places[street.edge as usize], from?, street));
    }
    streets.sort_by_key(|&(to, place, ..)| (to, place));
    let mut streets = streets.into_iter().peekable();
    for junction in (0..network.junctions.len() as u32).map(JunctionId) {
        let first = network.lanes.len() as u32;
        while let Some((to, _, from, street)) = streets.next_if(|street| street.0 == junction) {
            add_road(net, street, [from, to], network, order);
        }
        network.junctions[junction.index()].incoming = first..network.lanes.len() as u32;
    }
    Ok(())
}

fn add_road(net: &Net, street: &Street, [from, to]: [JunctionId; 2], network: &mut Network, order: &mut Order) {
    let (road, first) = (RoadId(network.roads.len() as u32), network.lanes.len());
    for (number, index) in (0..).zip(net.edges[street.edge as usize].lanes.clone()) {
        let net::Lane { length, speed, width, access, may_change: [right, left], .. } = net.lanes[index as usize];
        let may_change = if net.side == Side::Right { [right, left] } else { [left, right] };
        order.lanes[index as usize] = Some(LaneId(network.lanes.len() as u32));
        network.lanes.push(Lane { road, junction: to, number, length, speed, width, access, may_change, links: 0..0 });
        network.lane_paths.push(Path::new(net.shape(index).iter().copied()).measuring(length.into()));
    }
    let lanes = &network.lanes[first..];
    let kind = street.kind.split(['.', '|']).nth(1);
    network.roads.push(Road {
        id: street.id.clone(),
        name: street.name.clone(),
        class: kind.and_then(|kind| CLASSES.split(' ').find(|&class| class == kind)).unwrap_or("road"),
        from,
        to,
        length: lanes.iter().map(|lane| lane.length).sum::<f32>() / lanes.len() as f32,
        speed: lanes.iter().map(|lane| lane.speed).fold(0.0, f32::max),
        roundabout: false,
        lanes: first as u32..network.lanes.len() as u32,
    });
}

/// A junction's requests follow its incoming lanes, and each lane's connections as the file lists them.
fn add_links(net: &Net, network: &mut Network, order: &mut Order) -> Result<()> {
    let between_roads = |(index, link): (u32, &Connection)| Some((order.lane(link.from)?, index, order.lane(link.to)?));
    let mut sorted: Vec<_> = (0..).zip(&net.connections).filter_map(between_roads).collect();
    sorted.sort_unstable();
    order.connections = sorted.iter().map(|link| link.1).collect();
    let (mut right_of_way, mut rest, mut points) = (RightOfWay::default(), &sorted[..], Vec::new());
    network.links.reserve_exact(sorted.len());
    network.link_paths.reserve_exact(sorted.len());
    for (id, &index) in order.junctions.iter().enumerate() {
        let (junction, incoming) = (&net.junctions[index], network.junctions[id].incoming.clone());
        let (links, first);
        (links, rest) = rest.split_at(rest.partition_point(|link| link.0.0 < incoming.end));
        check_requests(net, junction, links.len())?;
        first = network.links.len() as u32;
        for (number, &(from, index, to)) in links.iter().enumerate() {
            let connection = &net.connections[index as usize];
            if network[network[to].road].from.index() != id {
                let [from, to] = [from, to].map(|lane| &network[network[lane].road].id);
                return Err(Error::new(format!("a connection joins the edges `{from}` and `{to}`, which do not meet")));
            }
            let (row, pulls_in) = net.row(junction, number);
            let row = (0..links.len()).map(|other| row.get(other).copied().unwrap_or(Relation::Apart));
            let (mut link, path) = link(net, connection, [from, to], network, &mut points);
            link.minor = row.clone().any(|relation| relation == Relation::GivesWay);
            link.keep_clear &= row.clone().any(|relation| relation != Relation::Apart);
            link.waiting_point = if pulls_in { link.waiting_point } else { 0.0 };
            link.rule = junction.railway.filter(|_| connection.signal.is_some()).unwrap_or(link.rule);
            right_of_way.push(row);
            network.links.push(link);
            network.link_paths.push(path.into());
        }
        network.junctions[id].links = first..network.links.len() as u32;
        for lane in incoming {
            let before = |lane| first + links.partition_point(|link| link.0.0 < lane) as u32;
            network.lanes[lane as usize].links = before(lane)..before(lane + 1);
        }
    }
    network.right_of_way = Some(right_of_way);
    Ok(())
}

fn check_requests(net: &Net, junction: &net::Junction, links: usize) -> Result<()> {
    let (id, requests) = (&junction.id, junction.requests.len());
    if links > MAX_LINKS {
        return Err(Error::new(format!("the junction `{id}` has {links} connections; the limit is {MAX_LINKS}")));
    }
    if requests > 0 && (requests < links || (0..links).any(|link| net.row(junction, link).0.len() < links)) {
        return Err(Error::new(format!("the requests of the junction `{id}` do not cover its {links} connections"))
            .help("rebuild the network with netconvert"));
    }
    Ok(())
}

/// One link for a connection and the lanes that it passes.
fn link(
    net: &Net,
    connection: &Connection,
    [from, to]: [LaneId; 2],
    network: &Network,
    points: &mut Vec<Point>,
) -> (Link, Path) {
    let chain = std::iter::successors(connection.via, |&lane| net.lanes[lane as usize].onward);
    let (mut length, mut waiting_point, mut speed) = (0.0, 0.0, f32::INFINITY);
    let mut access = connection.access & network[from].access & network[to].access;
    points.clear();
    for index in chain.take(MAX_CHAIN).filter(|&lane| net.function(lane) == Function::Internal) {
        let lane = &net.lanes[index as usize];
        (waiting_point, length) = (length, length + lane.length);
        (speed, access) = (speed.min(lane.speed), access & lane.access);
        points.extend(net.shape(index));
    }
    let before = network.lane_path(from);
    // Without inner lanes SUMO's vehicles jump the junction, and its roads are longer to make up for it.
    if points.is_empty() {
        (length, speed) = (SHORTEST, network[from].speed.max(network[to].speed));
        points.extend([before.end(), network.lane_path(to).start()]);
    }
    let mut path = Path::new(points.iter().copied());
    if path.length() < f64::from(SHORTEST) / 2.0 {
        path = Path::new([before.end(), before.end() + before.end_direction() * f64::from(SHORTEST)]);
    }
    let link = Link {
        from,
        to,
        junction: network[from].junction,
        length,
        speed,
        turn: connection.turn,
        rank: connection.major.into(),
        minor: false,
        // The cosine of two radians.
        winding: before.end_direction().dot(network.lane_path(to).start_direction()) < -0.416,
        access,
        rule: connection.rule,
        waiting_point,
        visibility: connection.visibility,
        keep_clear: connection.keep_clear,
    };
    (link, path.measuring(length.into()))
}

impl Programs {
    /// Gives the network a plan for each signal that controls a link, in the order of their junctions.
    pub(super) fn install(&mut self, net: &Net, order: &Order, network: &mut Network) -> Result<()> {
        let mut controlled = vec![Vec::new(); self.signals.len()];
        for (link, &index) in (0..).map(LinkId).zip(&order.connections) {
            let railway = matches!(network[link].rule, Rule::RailSignal | Rule::LevelCrossing);
            if let Some((number, index)) = net.connections[index as usize].signal.filter(|_| !railway) {
                controlled[number as usize].push((link, index as usize));
            }
        }
        let mut signals: Vec<_> = self.signals.iter_mut().zip(controlled).filter(|pair| !pair.1.is_empty()).collect();
        signals.sort_by_key(|(_, links)| links[0].0);
        for (signal, links) in signals {
            let missing = || Error::new(format!("connections name the signal `{}`, which has no program", signal.id));
            let program = signal.programs.last().ok_or_else(missing)?;
            if program.name == "off" {
                continue;
            }
            let plan = program.plan(&signal.id, &links, network).map_err(|error| program.spot.place(error))?;
            signal.installed = Some(SignalId(network.signals.len() as u32));
            for link in &plan.links {
                network.junctions[network.links[link.index()].junction.index()].signal = signal.installed;
                // Its `state` is for when the signal is off.
                network.links[link.index()].rule = Rule::Plain;
            }
            network.signals.push(plan);
        }
        Ok(())
    }
}
