//! Draws a place in proportion to its size, the stratum's weight for its district, and exp(-distance / reach).
//!
//! Distances are between the squares of a grid, so that a draw does not have to look at every place.

mod alias;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use alias::Alias;
use simbraid_engine::{Error, Random};
use simbraid_roads::Point;
use simbraid_traffic::Shares;

use crate::places::{Places, Site, SiteId};
use crate::tables::{Stratum, Tables};
use crate::vocabulary::{Named, State, Use};

/// A square's side in metres, unless more than so many squares would then have places.
const SIDE: f64 = 200.0;
const MOST_SQUARES: usize = 1500;
/// After this many places in districts that the stratum shuns, distance no longer counts.
const TRIES: usize = 200;

struct Square {
    centre: Point,
    sites: Vec<SiteId>,
    /// By use: the sum of the sites' sizes, and a draw among them.
    sizes: [f64; 5],
    shares: [Option<Shares>; 5],
}

/// What strata with one use and reach have in common: from each square, a draw among all squares.
struct Pull {
    what: (Use, f64),
    from: Vec<OnceLock<Alias>>,
}

/// The places of one stratum in one state.
struct Choice {
    anywhere: Shares,
    pull: usize,
    /// By district, with the highest of those that have such places at 1.
    chances: [f64; 9],
}

pub(crate) struct Destinations {
    squares: Vec<Square>,
    side: f64,
    by_corner: BTreeMap<[i64; 2], usize>,
    pulls: Vec<Pull>,
    /// By stratum and state; none if it has nowhere to go.
    choices: Vec<[Option<Choice>; 4]>,
}

fn corner(point: Point, side: f64) -> [i64; 2] {
    [point.x, point.y].map(|metres| (metres / side).floor() as i64)
}

/// The error for a stratum that needs a place and has none.
pub(crate) fn nowhere(stratum: &Stratum, state: State) -> Error {
    let (verb, what) = (["live", "work", "do chores", "relax"][state.index()], stratum.use_in(state).name());
    Error::new(format!("the stratum `{}` has nowhere to {verb}", stratum.name)).help(format!(
        "no place with the use `{what}` is in a district that its `{}` row of the destinations table gives a weight",
        state.name()
    ))
}

impl Destinations {
    pub(crate) fn new(places: &Places, tables: &Tables) -> Self {
        let sites = places.all();
        let grouped = |side: f64| {
            let mut groups = BTreeMap::<_, Vec<_>>::new();
            sites
                .iter()
                .zip(0..)
                .for_each(|(site, id)| groups.entry(corner(site.position, side)).or_default().push(SiteId(id)));
            (side, groups)
        };
        let mut sides = std::iter::successors(Some(SIDE), |side| Some(side * 1.25)).map(grouped);
        let (side, groups) = sides.find(|grid| grid.1.len() <= MOST_SQUARES).expect("a few squares hold everything");
        let square = |sites: Vec<SiteId>| {
            let sizes = |what: usize| sites.iter().map(move |&site| places[site].sizes[what]);
            let sum = sites.iter().fold(Point::default(), |sum, &site| sum + places[site].position);
            let shares = std::array::from_fn(|what| Shares::new(sizes(what)).ok());
            Square {
                centre: sum * (1.0 / sites.len() as f64),
                sizes: std::array::from_fn(|what| sizes(what).sum()),
                shares,
                sites,
            }
        };
        let by_corner = groups.keys().copied().zip(0..).collect();
        let (squares, mut pulls): (Vec<_>, Vec<Pull>) = (groups.into_values().map(square).collect(), Vec::new());
        let mut choice = |stratum: &Stratum, state: State| {
            let (haunts, what) = (stratum.haunts[state.index()], stratum.use_in(state));
            let liking = |site: &Site| site.district.map_or(0.0, |district| haunts.weights[district.index()]);
            let anywhere = Shares::new(sites.iter().map(|site| site.sizes[what.index()] * liking(site))).ok()?;
            let highest = sites.iter().filter(|site| site.sizes[what.index()] > 0.0).map(liking).fold(0.0, f64::max);
            let pull = pulls.iter().position(|pull| pull.what == (what, haunts.reach)).unwrap_or_else(|| {
                pulls
                    .push(Pull { what: (what, haunts.reach), from: squares.iter().map(|_| OnceLock::new()).collect() });
                pulls.len() - 1
            });
            Some(Choice { anywhere, pull, chances: haunts.weights.map(|weight| weight / highest) })
        };
        let choices =
            tables.strata.iter().map(|stratum| std::array::from_fn(|state| choice(stratum, State::ALL[state])));
        let choices = choices.collect();
        Self { squares, side, by_corner, pulls, choices }
    }

    pub(crate) fn exist(&self, stratum: usize, state: State) -> bool {
        self.choices[stratum][state.index()].is_some()
    }

    /// A place for someone at `origin`, or from anywhere without one.
    pub(crate) fn draw(
        &self,
        places: &Places,
        (stratum, state): (usize, State),
        origin: Option<SiteId>,
        random: &mut Random,
    ) -> Option<SiteId> {
        let choice = self.choices[stratum][state.index()].as_ref()?;
        let pull @ &Pull { what: (what, reach), .. } = &self.pulls[choice.pull];
        let near = origin.filter(|_| reach > 0.0).and_then(|origin| {
            let squares = self.squares_from(pull, self.square_at(places[origin].position));
            (0..TRIES).find_map(|_| {
                let square = &self.squares[squares.draw(random)];
                let site = square.sites[square.shares[what.index()].as_ref()?.draw(random)];
                (random.uniform() < choice.chances[places[site].district?.index()]).then_some(site)
            })
        });
        Some(near.unwrap_or_else(|| SiteId(choice.anywhere.draw(random) as u32)))
    }

    /// The square that a point is in or, if that has no places, the nearest that has.
    fn square_at(&self, point: Point) -> usize {
        let away = |square: &usize| self.squares[*square].centre.distance(point).to_bits();
        let nearest = || (0..self.squares.len()).min_by_key(away).unwrap_or(0);
        self.by_corner.get(&corner(point, self.side)).copied().unwrap_or_else(nearest)
    }

    fn squares_from<'a>(&self, pull: &'a Pull, origin: usize) -> &'a Alias {
        /// Keeps the pull of far places above 0.
        const FURTHEST: f64 = 500.0;
        let ((what, reach), centre) = (pull.what, self.squares[origin].centre);
        let weight = |square: &Square| {
            square.sizes[what.index()] * libm::exp(-(square.centre.distance(centre) / reach).min(FURTHEST))
        };
        pull.from[origin].get_or_init(|| Alias::new(self.squares.iter().map(weight).collect()))
    }
}
