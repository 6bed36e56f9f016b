//! What the component does with alerts: it makes them, hands them to nodes, and sends them on.

use simbraid_engine::{Batch, Error, Io, Result, Span, Time, Value};
use simbraid_roads::{Point, RoadMap, locate};

use super::{Timer, V2v};
use crate::air::{Attempt, Frame, Hop, Outcome, Packet};
use crate::alerts::{Alert, Content};
use crate::config::{SHORTEST_PERIOD, ScheduledAlert, V2vConfig};
use crate::forwarding::{Arrival, Holder, Rule};
use crate::nodes::{Handle, Origin};
use crate::region::Region;

/// A scheduled alert, with its positions found.
pub(super) struct Planned {
    near: Option<Point>,
    content: Content,
}

impl Planned {
    pub fn all(config: &V2vConfig, map: Option<&RoadMap>) -> Result<Vec<Self>> {
        let plan = |(number, alert): (usize, &ScheduledAlert)| {
            let within =
                |setting: &'static str| move |error: Error| error.in_setting(&format!("alerts.{number}.{setting}"));
            let find = |text: &Option<String>, setting| {
                text.as_ref().map(|text| locate(text, map)).transpose().map_err(within(setting))
            };
            let content = Content {
                text: alert.text.as_str().into(),
                value: alert.value.unwrap_or(f64::NAN),
                lifetime: alert.lifetime.unwrap_or(config.alert.lifetime),
                region: alert
                    .region
                    .as_ref()
                    .map(|region| Region::locate(region, map))
                    .transpose()
                    .map_err(within("region"))?,
                destination: find(&alert.destination, "destination")?,
                max_hops: alert.max_hops.unwrap_or(u32::MAX),
            };
            Ok(Self { near: find(&alert.near, "near")?, content })
        };
        config.alerts.iter().enumerate().map(plan).collect()
    }
}

impl Alert {
    /// The first fields of its rows.
    pub(super) fn name(&self, number: u64, now: Time) -> [Value; 4] {
        [number.into(), self.originator.clone().into(), self.sequence.into(), (now - self.created).seconds().into()]
    }

    /// A row of `alerts` and `messages`, up to its last frame.
    fn message(&self, receiver: Value, number: u64, now: Time) -> impl Iterator<Item = Value> + Clone + use<> {
        let content = [self.content.text.clone().into(), self.content.value.into()];
        [receiver].into_iter().chain(self.name(number, now)).chain(content).chain(self.origin.values())
    }
}

impl V2v {
    pub(super) fn send_scheduled(&mut self, number: u32, io: &mut Io) -> Result<()> {
        let (settings, planned, now) = (&self.config.alerts[number as usize], &self.planned[number as usize], io.now());
        let nodes = &self.state.nodes;
        let sender = match (&settings.from, planned.near) {
            (Some(id), _) => {
                let absent = || {
                    let error =
                        Error::new(format!("alert {} is from `{id}`, and there is no such node now", number + 1));
                    error.suggest(id, nodes.local().map(|(_, node)| &node.id))
                };
                Some(nodes.find(id).filter(|&node| nodes[node].origin != Origin::Air).ok_or_else(absent)?)
            }
            (None, near) => {
                let distances = nodes
                    .local()
                    .map(|(number, node)| (number, node.pose(now).position.distance(near.unwrap_or_default())));
                distances.min_by(|a, b| a.1.total_cmp(&b.1)).map(|nearest| nearest.0)
            }
        };
        let (content, next) = (planned.content.clone(), settings.every.map(|every| now + every));
        match next.filter(|&next| settings.until.is_none_or(|until| next < until)) {
            Some(next) => self.set_timer(next, Timer::Scheduled(number)),
            None => self.state.scheduled -= 1,
        }
        self.originate(sender, content, io)
    }

    /// Makes the alert of a row of `send`.
    pub(super) fn send_row(&mut self, rows: &Batch, row: usize, io: &mut Io) -> Result<()> {
        let (text, float) = (|field| &rows.column(field).texts()[row], |field| rows.column(field).floats()[row]);
        let given = |field| Some(float(field)).filter(|number| !number.is_nan());
        let read = || {
            let points = if let Value::Array(points) = rows.column(5).get(row) { points } else { [].into() };
            let lifetime = given(3).map_or(Ok(self.config.alert.lifetime), Span::from_seconds)?;
            if lifetime < SHORTEST_PERIOD || given(9).is_some_and(|hops| hops < 1.0) {
                return Err(Error::new(format!(
                    "it needs a lifetime of {SHORTEST_PERIOD} or more, and at least one hop"
                )));
            }
            let destination = Some(text(8)).filter(|text| !text.is_empty());
            Ok(Content {
                text: text(1).clone(),
                value: float(2),
                lifetime,
                region: Region::of_fields(text(4), &points, float(6), float(7))?,
                destination: destination.map(|text| locate(text, self.map.as_deref())).transpose()?,
                max_hops: given(9).map_or(u32::MAX, |hops| hops as u32),
            })
        };
        let sender = self.state.nodes.find(text(0)).filter(|&node| self.state.nodes[node].origin != Origin::Air);
        read()
            .and_then(|content| self.originate(sender, content, io))
            .map_err(|error| error.context(format!("the alert from `{}`", text(0))))
    }

    fn originate(&mut self, sender: Option<u32>, mut content: Content, io: &mut Io) -> Result<()> {
        let Some(sender) = sender else {
            self.state.unsent += 1;
            return Ok(());
        };
        let (now, alerts, node) = (io.now(), &mut self.state.alerts, &self.state.nodes[sender]);
        let (pose, handle, expires) = (node.pose(now), self.state.nodes.handle(sender), now + content.lifetime);
        content.region = content.region.map(|region| region.sent_from(&pose)).transpose()?;
        alerts.sent += 1;
        let number = alerts.add(node.id.clone(), alerts.sent as i64, now, pose, content);
        if let Some(alert) = alerts.live.get_mut(&number) {
            let mut holder = Holder::new(0, node.key.named("forwarding").numbered(number).stream(), now);
            holder.due = now;
            alert.holders.insert(handle, holder);
            alert.visit(pose.position, self.config.alert.arrival_distance.0, now);
            let last_frame = [node.id.clone().into(), now.seconds().into(), 0_i64.into()];
            let row = alert
                .message("".into(), number, now)
                .chain(last_frame)
                .chain([0.0, f64::NAN, f64::NAN].map(Value::from));
            io.emit(self.ports.messages, row)?;
            let (Content { text, lifetime, region, .. }, Point { x, y }) = (&alert.content, pose.position);
            let made = [number.into(), node.id.clone().into(), text.clone().into(), lifetime.seconds().into()];
            io.emit(
                self.ports.regions,
                made.into_iter().chain([x.into(), y.into()]).chain(Region::values(region.as_ref())),
            )?;
        }
        self.set_timer(expires, Timer::Expiry(number));
        self.set_timer(now, Timer::Forward(number, handle));
        Ok(())
    }

    /// A holder's turn, if it still stands.
    pub(super) fn forward(&mut self, number: u64, handle: Handle, now: Time) {
        let Some(alert) = self.state.alerts.live.get_mut(&number).filter(|_| self.state.nodes.is_present(handle))
        else {
            return;
        };
        let node = &self.state.nodes[handle.node];
        let (position, expires) = (node.pose(now).position, alert.expires());
        let (is_inside, from_origin) = (alert.covers(position), position.distance(alert.origin.position));
        let Some(holder) = alert.holders.get_mut(&handle).filter(|holder| holder.due == now) else { return };
        let sends =
            holder.take_turn(&self.rules[node.group as usize], from_origin, now) && (is_inside || holder.hops == 0);
        holder.sent += u32::from(sends);
        let (hop, due) = (Hop { alert: number, count: holder.hops + 1 }, holder.due);
        if due < expires {
            self.set_timer(due, Timer::Forward(number, handle));
        }
        if sends {
            let (payload, priority) = ((self.config.alert.payload.0 / 8.0) as u32, self.config.alert.priority);
            let packet = Packet { payload, priority, expires, hop: Some(hop), ..self.packet(handle.node, now) };
            self.air.send(packet, now);
        }
    }

    /// Hands a frame's alert to those in its region that have received it.
    pub(super) fn alert_arrived(&mut self, frame: &Frame, hop: Hop, io: &mut Io) -> Result<()> {
        // It is taken out so that it can change while the rest is read.
        let Some(mut alert) = self.state.alerts.live.remove(&hop.alert) else { return Ok(()) };
        let (mut questions, sender) = (Vec::new(), self.state.nodes.handle(frame.packet.sender));
        let mut result = Ok(());
        if alert.expires() > io.now() {
            let mut received = frame.attempts.iter().filter(|attempt| attempt.outcome == Outcome::Received);
            result =
                received.try_for_each(|attempt| self.hand_over(&mut alert, frame, hop, attempt, &mut questions, io));
            if alert.holders.contains_key(&sender) && self.is_scripted(sender.node) {
                questions.push((sender, "sent", [0.0, f64::NAN]));
            }
        }
        let result = result.and_then(|()| self.ask(&mut alert, hop.alert, frame, &questions, io));
        self.state.alerts.live.insert(hop.alert, alert);
        result
    }

    fn is_scripted(&self, node: u32) -> bool {
        matches!(self.rules[self.state.nodes[node].group as usize], Rule::Script)
    }

    fn hand_over(
        &mut self,
        alert: &mut Alert,
        frame: &Frame,
        hop: Hop,
        attempt: &Attempt,
        questions: &mut Vec<Question>,
        io: &mut Io,
    ) -> Result<()> {
        let (now, node, handle) = (io.now(), &self.state.nodes[attempt.node], self.state.nodes.handle(attempt.node));
        let position = node.pose(now).position;
        let is_first = !alert.holders.contains_key(&handle);
        // An originator that has left and come back does not take its own alert either.
        if !alert.covers(position) || (is_first && node.id == alert.originator) {
            return Ok(());
        }
        let [from_origin, sender_from_origin] =
            [position, frame.from].map(|point| point.distance(alert.origin.position));
        if is_first {
            alert
                .holders
                .insert(handle, Holder::new(hop.count, node.key.named("forwarding").numbered(hop.alert).stream(), now));
            (alert.spread.reached, alert.spread.distance) =
                (alert.spread.reached + 1, alert.spread.distance.max(from_origin));
            alert.visit(position, self.config.alert.arrival_distance.0, now);
            let ([power, ratio], sender) = (self.signal(attempt), self.state.nodes[frame.packet.sender].id.clone());
            let last_frame = [sender.into(), frame.start.seconds().into(), i64::from(hop.count).into()];
            let row = alert
                .message(node.id.clone().into(), hop.alert, now)
                .chain(last_frame)
                .chain([from_origin, power, ratio].map(Value::from));
            io.emit(self.ports.alerts, row.clone())?;
            io.emit(self.ports.messages, row)?;
        }
        let (expires, max_hops) = (alert.expires(), alert.content.max_hops);
        let Some(holder) = alert.holders.get_mut(&handle).filter(|holder| holder.hops < max_hops) else {
            return Ok(());
        };
        let (before, sender) = (holder.due, self.state.nodes.handle(frame.packet.sender).serial);
        holder.hear(
            &self.rules[node.group as usize],
            Arrival { sender, distance: attempt.distance, from_origin, sender_from_origin },
            now,
        );
        if self.is_scripted(attempt.node) {
            questions.push((
                handle,
                if is_first { "first" } else { "copy" },
                [attempt.distance, self.signal(attempt)[0]],
            ));
        } else if holder.due != before && holder.due < expires {
            self.set_timer(holder.due, Timer::Forward(hop.alert, handle));
        }
        Ok(())
    }

    fn ask(
        &mut self,
        alert: &mut Alert,
        number: u64,
        frame: &Frame,
        questions: &[Question],
        io: &mut Io,
    ) -> Result<()> {
        if questions.is_empty() {
            return Ok(());
        }
        let (now, mut rows) = (io.now(), Batch::with_capacity(&self.ports.questions, questions.len()));
        for &(handle, event, [distance, power]) in questions {
            let (node, holder, counters) =
                (&self.state.nodes[handle.node], &alert.holders[&handle], &self.state.counters[handle.node as usize]);
            let [from_origin, sender_from_origin] =
                [node.pose(now).position, frame.from].map(|point| point.distance(alert.origin.position));
            let wait = if holder.due == Time::NEVER { -1.0 } else { (holder.due - now).seconds() };
            let start = [node.id.clone().into(), number.into(), event.into(), alert.content.text.clone().into()];
            let row = start.into_iter().chain([alert.content.value, (now - alert.created).seconds()].map(Value::from));
            let row = row.chain([holder.hops, holder.copies, holder.sent].map(|count| i64::from(count).into()));
            let row = row.chain([distance, from_origin, sender_from_origin, power].map(Value::from));
            rows.push(row.chain([counters.neighbours.into(), counters.busy_ratio.into(), wait.into()]))?;
        }
        let Some(answers) = io.ask(self.ports.forward, &rows)? else { return Ok(()) };
        let expires = alert.expires();
        for (&(handle, ..), &wait) in questions.iter().zip(answers.column(0).floats()) {
            let due = Span::from_seconds(wait).ok().filter(|_| wait >= 0.0).map_or(Time::NEVER, |wait| now + wait);
            let is_new =
                alert.holders.get_mut(&handle).is_some_and(|holder| std::mem::replace(&mut holder.due, due) != due);
            if is_new && due < expires {
                self.set_timer(due, Timer::Forward(number, handle));
            }
        }
        Ok(())
    }
}

/// A node, what has happened to it, and the distance and power of the frame.
type Question = (Handle, &'static str, [f64; 2]);
