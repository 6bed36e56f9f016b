//! Delivery by distance with the causes of loss, latency, gaps and the busy ratio.

use serde::{Deserialize, Serialize};
use simbraid_engine::{Span, Value};

use crate::air::{Attempt, Bins, Frame, Outcome};

/// The sums over some pairs of a packet and another node. Times are in seconds.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pairs: u64,
    dropped: u64,
    /// By [`Outcome`], where the frame was strong enough.
    outcomes: [u64; Outcome::Open as usize + 1],
    latency: f64,
    gaps: u64,
    gap: f64,
    max_gap: Span,
}

impl Tally {
    #[inline(always)]
    fn add(&mut self, outcome: Outcome, latency: f64, gap: Option<Span>) {
        self.outcomes[outcome as usize] += 1;
        self.latency += if outcome == Outcome::Received { latency } else { 0.0 };
        if let Some(gap) = gap {
            (self.gaps, self.gap, self.max_gap) =
                (self.gaps + 1, self.gap + gap.nanos() as f64 * 1e-9, self.max_gap.max(gap));
        }
    }

    fn count(&self, outcome: Outcome) -> u64 {
        self.outcomes[outcome as usize]
    }

    fn mean_latency(&self) -> f64 {
        self.latency / self.count(Outcome::Received) as f64
    }

    /// The mean and the greatest.
    fn gaps(&self) -> [f64; 2] {
        [self.gap / self.gaps as f64, if self.gaps > 0 { self.max_gap.seconds() } else { f64::NAN }]
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Statistics {
    /// Of all frames.
    pub sent: u64,
    pub received: u64,
    pub dropped: u64,
    pub misaddressed: u64,
    /// Of the measured ones: at any distance, and in each bin for each kind.
    all: Tally,
    bins: [Vec<Tally>; 3],
    frames: u64,
    access_delay: f64,
    /// Sums over the measured nodes.
    busy_seconds: f64,
    node_seconds: f64,
}

impl Statistics {
    /// Counts the pairs of a measured frame that has ended, or was dropped.
    pub fn add_frame(&mut self, frame: &Frame, was_dropped: bool) {
        let bins = &mut self.bins[frame.packet.kind()];
        bins.resize(frame.census.len(), Tally::default());
        for (tally, &nodes) in bins.iter_mut().zip(&frame.census) {
            tally.pairs += u64::from(nodes);
            tally.dropped += u64::from(nodes) * u64::from(was_dropped);
        }
        if !was_dropped {
            self.frames += 1;
            self.access_delay += (frame.start - frame.packet.created).seconds();
        }
    }

    #[inline(always)]
    pub fn add_attempt(
        &mut self,
        frame: &Frame,
        attempt: &Attempt,
        bins: Option<Bins>,
        latency: f64,
        gap: Option<Span>,
    ) {
        self.all.add(attempt.outcome, latency, gap);
        let tallies = &mut self.bins[frame.packet.kind()];
        if let Some(tally) = bins.and_then(|bins| tallies.get_mut((attempt.distance / bins.width) as usize)) {
            tally.add(attempt.outcome, latency, gap);
        }
    }

    pub fn add_busy_time(&mut self, busy: Span, out_of: Span) {
        self.busy_seconds += busy.seconds();
        self.node_seconds += out_of.seconds();
    }

    pub fn metrics(&self) -> [(&'static str, Value); 10] {
        let ([mean_gap, max_gap], tried) = (self.all.gaps(), self.all.outcomes.iter().sum::<u64>());
        [
            ("frames_sent", self.sent.into()),
            ("frames_received", self.received.into()),
            ("frames_dropped", self.dropped.into()),
            ("frames_misaddressed", self.misaddressed.into()),
            ("delivery_ratio", (self.all.count(Outcome::Received) as f64 / tried as f64).into()),
            ("busy_ratio", (self.busy_seconds / self.node_seconds).into()),
            ("mean_access_delay", (self.access_delay / self.frames as f64).into()),
            ("mean_latency", self.all.mean_latency().into()),
            ("mean_gap", mean_gap.into()),
            ("max_gap", max_gap.into()),
        ]
    }

    /// The rows of `delivery`.
    pub fn rows(&self, width: f64) -> impl Iterator<Item = Vec<Value>> {
        let row = move |kind: &str, bin: usize, tally: &Tally| {
            let received = tally.count(Outcome::Received);
            let weak = tally.pairs.saturating_sub(tally.dropped + tally.outcomes.iter().sum::<u64>());
            let lost =
                [Outcome::Noise, Outcome::Collision, Outcome::Receiving, Outcome::Sending].map(|it| tally.count(it));
            let mut row: Vec<Value> = vec![kind.into(), (bin as f64 * width).into(), ((bin + 1) as f64 * width).into()];
            row.extend([
                tally.pairs.into(),
                received.into(),
                (received as f64 / tally.pairs as f64).into(),
                weak.into(),
            ]);
            row.extend(lost.into_iter().chain([tally.dropped]).map(Value::from));
            row.extend([tally.mean_latency()].into_iter().chain(tally.gaps()).map(Value::from));
            row
        };
        let kinds = crate::ports::KINDS.into_iter().zip(&self.bins);
        kinds.flat_map(move |(kind, bins)| bins.iter().enumerate().map(move |(bin, tally)| row(kind, bin, tally)))
    }
}
