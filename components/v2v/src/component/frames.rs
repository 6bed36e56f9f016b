//! What the component does as frames start and end, and with those of other processes.

use simbraid_engine::{Batch, Io, Result, Span, Time, Value};

use super::{Timer, V2v};
use crate::air::{Attempt, Frame, Hop, News, Outcome, Packet};
use crate::nodes::Origin;
use crate::ports::KINDS;
use crate::remote::{self, RemoteAlert, RemoteFrame};

fn kind(frame: &Frame) -> Value {
    KINDS[frame.packet.kind()].into()
}

impl V2v {
    pub(super) fn take_news(&mut self, news: News, io: &mut Io) -> Result<()> {
        let (News::Started(number) | News::Ended(number) | News::Dropped(number)) = news;
        let frame = self.air.take(number);
        let result = match news {
            News::Started(_) => self.frame_started(&frame, io),
            News::Ended(_) => self.frame_ended(&frame, io),
            News::Dropped(_) => {
                self.state.statistics.dropped += 1;
                if frame.packet.is_measured {
                    self.state.statistics.add_frame(&frame, true);
                }
                Ok(())
            }
        };
        self.air.put_back(number, frame);
        if !matches!(news, News::Started(_)) {
            self.air.recycle(number);
        }
        result
    }

    fn frame_started(&mut self, frame: &Frame, io: &mut Io) -> Result<()> {
        let (sender, hop) = (&self.state.nodes[frame.packet.sender], frame.packet.hop);
        let mut alert = hop.and_then(|hop| self.state.alerts.live.get_mut(&hop.alert));
        self.state.statistics.sent += 1;
        alert.iter_mut().for_each(|alert| alert.spread.frames += 1);
        if io.is_connected(self.ports.sent) {
            let times = [frame.end - frame.start, frame.start - frame.packet.created].map(Span::seconds);
            let numbers = [frame.from.x, frame.from.y].into_iter().chain(times).map(Value::from);
            let hop = hop.map_or([0, 0], |hop| [hop.alert, hop.count.into()]).map(Value::from);
            io.emit(
                self.ports.sent,
                [frame.serial.into(), sender.id.clone().into(), kind(frame)].into_iter().chain(numbers).chain(hop),
            )?;
        }
        if io.is_connected(self.ports.on_air) && sender.origin != Origin::Air {
            io.emit(self.ports.on_air, remote::row(&sender.id, frame, alert.as_deref(), io.now()))?;
        }
        Ok(())
    }

    fn frame_ended(&mut self, frame: &Frame, io: &mut Io) -> Result<()> {
        let (packet, state, now) = (&frame.packet, &mut self.state, io.now());
        let (audience, is_alert) = (&mut state.audiences[packet.sender as usize], packet.hop.is_some());
        let (latency, is_beacon) = ((now - packet.created).seconds(), packet.kind() == 0);
        if packet.is_measured {
            state.statistics.add_frame(frame, false);
        }
        if is_beacon {
            self.audience_places.resize(state.counters.len(), 0);
            audience.open(&mut self.audience_places, now);
        }
        if is_beacon && io.is_connected(self.ports.neighbour_table) {
            audience.add_beacon(packet.pose, self.config.neighbour_timeout, now);
        }
        if io.is_connected(self.ports.neighbours) {
            frame
                .attempts
                .iter()
                .for_each(|attempt| state.counters[attempt.node as usize].count(attempt.outcome, is_alert));
        }
        for attempt in &frame.attempts {
            let (is_received, receiver) = (attempt.outcome == Outcome::Received, state.nodes.handle(attempt.node));
            state.statistics.received += u64::from(is_received);
            let gap = if is_received && is_beacon {
                audience.add_receiver(receiver, &self.audience_places, now)
            } else {
                None
            };
            if packet.is_measured {
                state.statistics.add_attempt(frame, attempt, self.bins, latency, gap);
            }
        }
        if io.is_connected(self.ports.received) || (is_beacon && io.is_connected(self.ports.beacons)) {
            self.publish_receptions(frame, latency, io)?;
        }
        packet.data.as_ref().map_or(Ok(()), |data| self.deliver_packet(frame, data, io))?;
        packet.hop.map_or(Ok(()), |hop| self.alert_arrived(frame, hop, io))
    }

    /// A frame's power at a node in dBm, and its ratio to the noise in dB.
    pub(super) fn signal(&self, attempt: &Attempt) -> [f64; 2] {
        let power = 10.0 * libm::log10(attempt.power) + 30.0;
        [power, power - self.air.physics.radios[self.state.nodes[attempt.node].group as usize].noise_dbm]
    }

    fn publish_receptions(&self, frame: &Frame, latency: f64, io: &mut Io) -> Result<()> {
        let (sender, kind) = (Value::from(self.state.nodes[frame.packet.sender].id.clone()), kind(frame));
        for attempt in frame.attempts.iter().filter(|attempt| attempt.outcome == Outcome::Received) {
            let (receiver, distance) = (|| self.state.nodes[attempt.node].id.clone().into(), attempt.distance);
            if io.is_connected(self.ports.received) {
                let [power, ratio] = self.signal(attempt).map(Value::from);
                let row = [
                    frame.serial.into(),
                    sender.clone(),
                    receiver(),
                    distance.into(),
                    kind.clone(),
                    power,
                    ratio,
                    latency.into(),
                ];
                io.emit(self.ports.received, row)?;
            }
            if frame.packet.kind() == 0 && io.is_connected(self.ports.beacons) {
                let [x, y, heading, speed] = frame.packet.pose.values();
                io.emit(
                    self.ports.beacons,
                    [receiver(), sender.clone(), x, y, heading, speed, distance.into(), latency.into()],
                )?;
            }
        }
        Ok(())
    }

    /// Takes the rows of `from_air`.
    pub(super) fn take_remote(&mut self, rows: &Batch, now: Time) {
        for row in 0..rows.len() {
            match remote::read(rows, row, self.config.alert.lifetime) {
                Some(frame) => self.state.waiting.add(frame, now),
                None => self.state.refused += 1,
            }
        }
    }

    /// Puts the next frame of another process on the air.
    pub(super) fn start_remote(&mut self, now: Time) -> Result<()> {
        let nodes = &mut self.state.nodes;
        let is_foreign =
            |frame: &RemoteFrame| nodes.find(&frame.sender).is_none_or(|node| nodes[node].origin == Origin::Air);
        let Some(frame) = self.state.waiting.take().filter(is_foreign) else {
            self.state.refused += 1;
            return Ok(());
        };
        nodes.join(&frame.sender, 0, Origin::Air, self.members.key(&frame.sender), now)?;
        let Some(sender) = nodes.find(&frame.sender) else { return Ok(()) };
        nodes[sender].set_pose(frame.pose, now);
        self.apply_changes(now);
        let hop = frame.alert.map(|RemoteAlert { hops, originator, sequence, age, origin, content }| {
            let created = now + Span::from_nanos(-age.nanos());
            let alert = match self.state.alerts.find(&originator, sequence) {
                Some(known) => known,
                // No alert has this number, so nobody takes it.
                None if age >= content.lifetime => 0,
                None => {
                    let expires = created + content.lifetime;
                    let number = self.state.alerts.add(originator, sequence, created, origin, content);
                    self.set_timer(expires, Timer::Expiry(number));
                    number
                }
            };
            Hop { alert, count: hops }
        });
        let packet = Packet { payload: frame.payload, hop, ..self.packet(sender, now) };
        self.air.inject(packet, frame.emission, now);
        Ok(())
    }
}
