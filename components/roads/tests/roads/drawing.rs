//! Draws tiny OpenStreetMap files in metres, at the point where the equator meets the prime meridian.

use std::fmt::Write as _;
use std::io::Write as _;

use tempfile::NamedTempFile;

/// WGS 84's metres per degree there.
const EAST: f64 = 111_319.491;
const NORTH: f64 = 110_574.276;

#[derive(Clone, Default)]
pub struct Drawing(String);

/// `tags` is written `key=value,key=value`.
fn tags(tags: &str) -> String {
    let pairs = tags.split(',').filter_map(|tag| tag.split_once('='));
    pairs.map(|(key, value)| format!(r#"<tag k="{key}" v="{value}"/>"#)).collect()
}

impl Drawing {
    pub fn node(mut self, id: i64, x: f64, y: f64, with: &str) -> Self {
        let (lat, lon) = (y / NORTH, x / EAST);
        writeln!(self.0, r#"<node id="{id}" lat="{lat:.7}" lon="{lon:.7}">{}</node>"#, tags(with)).unwrap();
        self
    }

    /// Adds plain nodes, numbered from `first`.
    pub fn nodes(self, first: i64, points: &[(f64, f64)]) -> Self {
        (first..).zip(points).fold(self, |drawing, (id, &(x, y))| drawing.node(id, x, y, ""))
    }

    /// Adds a way; a residential street unless its tags name a `highway`.
    pub fn way(self, id: i64, nodes: &[i64], with: &str) -> Self {
        let class = if with.contains("highway=") { "" } else { "highway=residential" };
        self.outline(id, nodes, &format!("{class},{with}"))
    }

    /// Adds a way with only these tags.
    pub fn outline(mut self, id: i64, nodes: &[i64], with: &str) -> Self {
        let nodes: String = nodes.iter().map(|node| format!(r#"<nd ref="{node}"/>"#)).collect();
        writeln!(self.0, r#"<way id="{id}">{nodes}{}</way>"#, tags(with)).unwrap();
        self
    }

    /// Adds a relation. A member is `w` or `n` with an id, and its role.
    pub fn relation(mut self, id: i64, members: &[(&str, &str)], with: &str) -> Self {
        let member = |(member, role): &(&str, &str)| {
            let kind = if member.starts_with('w') { "way" } else { "node" };
            format!(r#"<member type="{kind}" ref="{}" role="{role}"/>"#, &member[1..])
        };
        let members: String = members.iter().map(member).collect();
        writeln!(self.0, r#"<relation id="{id}">{members}{}</relation>"#, tags(with)).unwrap();
        self
    }

    /// Adds a restriction, whose `members` are its from, via and to, such as `w1 n5 w4`.
    pub fn restriction(self, id: i64, members: &str, with: &str) -> Self {
        let members: Vec<_> = members.split(' ').zip(["from", "via", "to"]).collect();
        self.relation(id, &members, &format!("type=restriction,{with}"))
    }

    /// Ways 1 and 2 run east through node 2, and 3 and 4 run west through node 5, `apart` metres
    /// to the north. The two-way ways 5, 6 and 7 cross them from the south.
    pub fn dual_carriageway(apart: f64) -> Self {
        let y = apart / 2.0;
        let points =
            [(-200.0, -y), (0.0, -y), (200.0, -y), (200.0, y), (0.0, y), (-200.0, y), (0.0, -200.0), (0.0, 200.0)];
        let ways = (1..).zip([[1, 2], [2, 3], [4, 5], [5, 6], [7, 2], [2, 5], [5, 8]]);
        ways.fold(Self::default().nodes(1, &points), |drawing, (id, nodes)| {
            drawing.way(id, &nodes, if id < 5 { "oneway=yes" } else { "" })
        })
    }

    /// One street from west to east, way 1, centred on the origin.
    pub fn street(length: f64, with: &str) -> Self {
        Self::default().nodes(1, &[(-length / 2.0, 0.0), (length / 2.0, 0.0)]).way(1, &[1, 2], with)
    }

    /// Four arms of 200 m drawn towards node 5: ways 1 to 4 from the west, east, south and north.
    pub fn crossing(middle: &str, east_west: &str, north_south: &str) -> Self {
        let ends = [(-200.0, 0.0), (200.0, 0.0), (0.0, -200.0), (0.0, 200.0)];
        let drawing = Self::default().nodes(1, &ends).node(5, 0.0, 0.0, middle);
        (1..=4).fold(drawing, |drawing, arm| drawing.way(arm, &[arm, 5], if arm < 3 { east_west } else { north_south }))
    }

    pub fn xml(&self) -> String {
        format!("<?xml version=\"1.0\"?>\n<osm version=\"0.6\">\n{}</osm>\n", self.0)
    }

    pub fn file(&self) -> NamedTempFile {
        file_of(self.xml().as_bytes())
    }
}

pub fn file_of(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    file
}
