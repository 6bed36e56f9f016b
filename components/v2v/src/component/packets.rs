//! Applications' own packets, which go one hop; and the walls that a world of its own puts in their way.

use simbraid_engine::{Batch, Error, Io, Result, Value};
use simbraid_roads::Point;

use super::V2v;
use crate::air::{Data, Frame, Outcome, Packet};
use crate::buildings::Buildings;
use crate::config::LARGEST_PAYLOAD;
use crate::nodes::Origin;

/// The bytes that a packet has besides its content, for its addresses and checksum.
const HEADER: usize = 8;

impl V2v {
    /// Takes a row of `transmit`.
    pub(super) fn transmit_row(&mut self, rows: &Batch, row: usize, io: &Io) -> Result<()> {
        let ([id, to], content) =
            ([0, 1].map(|field| &rows.column(field).texts()[row]), [2, 3].map(|field| rows.column(field).get(row)));
        let size = |value: &Value| {
            if let Value::Array(numbers) = value { 8 * numbers.len() } else { value.as_text().map_or(0, str::len) }
        };
        let given = Some(rows.column(4).floats()[row]).filter(|bytes| !bytes.is_nan());
        let bytes = given.unwrap_or((HEADER + content.iter().map(size).sum::<usize>()) as f64);
        if bytes.fract() != 0.0 || !(1.0..=LARGEST_PAYLOAD.into()).contains(&bytes) {
            return Err(Error::new(format!(
                "`{id}` sends {bytes} bytes, and a packet has from 1 to {LARGEST_PAYLOAD}"
            )));
        }
        let nodes = &self.state.nodes;
        let Some(sender) = nodes.find(id).filter(|&node| nodes[node].origin != Origin::Air) else {
            self.state.statistics.dropped += 1;
            return Ok(());
        };
        self.state.statistics.misaddressed += u64::from(!to.is_empty() && nodes.find(to).is_none());
        let data = Some(Box::new(Data { to: to.clone(), content }));
        let packet = Packet { payload: bytes as u32, data, ..self.packet(sender, io.now()) };
        self.air.send(packet, io.now());
        Ok(())
    }

    /// A packet whose sender has left meanwhile was cut short.
    pub(super) fn deliver_packet(&self, frame: &Frame, data: &Data, io: &mut Io) -> Result<()> {
        let nodes = &self.state.nodes;
        if !nodes.is_present(nodes.handle(frame.packet.sender)) {
            return Ok(());
        }
        for attempt in frame.attempts.iter().filter(|attempt| attempt.outcome == Outcome::Received) {
            if data.to.is_empty() || data.to == nodes[attempt.node].id {
                let ends = [attempt.node, frame.packet.sender].map(|node| nodes[node].id.clone().into());
                let numbers = [self.signal(attempt)[0], (frame.end - frame.start).seconds()].map(Value::from);
                io.emit(self.ports.packets, ends.into_iter().chain(data.content.clone()).chain(numbers))?;
            }
        }
        Ok(())
    }

    pub(super) fn read_walls(&mut self, io: &mut Io) -> Result<()> {
        if !(io.take_changed(self.ports.walls) | std::mem::take(&mut self.must_read_walls)) {
            return Ok(());
        }
        let table = io.table(self.ports.walls);
        let ring = |row: usize| {
            let Value::Array(numbers) = table.column(1).get(row) else { return Ok(Vec::new()) };
            let mut ring =
                numbers.as_chunks().0.iter().map(|&[x, y]| Point::checked(x, y)).collect::<Result<Vec<_>>>()?;
            ring.extend(ring.first().copied());
            if ring.array_windows().map(|[start, end]| start.cross(*end)).sum::<f64>() < 0.0 {
                ring.reverse();
            }
            Ok(ring)
        };
        let rings = (0..table.len()).map(ring).collect::<Result<Vec<_>>>()?;
        self.air.physics.buildings = Buildings::new(rings.iter(), &self.config.shadowing.clone().unwrap_or_default());
        Ok(())
    }
}
