//! Worst-case response times on CAN, after Davis, Burns, Bril and Lukkien (2007).

/// A busy period with more frames than this is taken never to end.
const MOST_FRAMES: i64 = 1_000_000;

/// A cyclic message. Times are in nanoseconds.
#[derive(Clone, Copy)]
pub(crate) struct Stream {
    pub length: i64,
    pub period: i64,
}

/// The longest time from queuing the last of `streams` to the end of its frame. The others have higher
/// priorities, and `blocking` is the longest frame with a lower. `None` if there is no bound.
pub(crate) fn response_time(streams: &[Stream], blocking: i64, bit: i64) -> Option<i64> {
    let (own, higher) = streams.split_last()?;
    if streams.iter().map(|it| it.length as f64 / it.period as f64).sum::<f64>() > 1.0 {
        return None;
    }
    let settle = |streams: &[Stream], base: i64, mut time: i64, lead: i64| loop {
        let frames = streams.iter().map(|it| (time + lead + it.period - 1) / it.period);
        let next = base + frames.clone().zip(streams).map(|(count, it)| count * it.length).sum::<i64>();
        if next == time || frames.sum::<i64>() > MOST_FRAMES {
            return (next == time).then_some(time);
        }
        time = next;
    };
    let (busy, mut wait, mut worst) = (settle(streams, blocking, own.length, 0)?, blocking, 0);
    for instance in 0..(busy + own.period - 1) / own.period {
        wait = settle(higher, blocking + instance * own.length, wait, bit)?;
        worst = worst.max(wait + own.length - instance * own.period);
    }
    Some(worst)
}
