//! Times, steps and quantities as users write them.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use simbraid_engine::*;

use crate::mock::assert_says;

#[test]
fn durations_are_read_without_floats() {
    for (text, nanos) in [
        ("0.07s", 70_000_000),
        ("0.1", 100_000_000),
        ("1e-3", 1_000_000),
        ("100 ms", 100_000_000),
        ("2.5µs", 2_500),
        ("1h30min", 5_400_000_000_000),
        ("1 h 30 min", 5_400_000_000_000),
        ("07:30", 27_000_000_000_000),
        ("0:00:01.5", 1_500_000_000),
        ("1700000000.000000001", 1_700_000_000_000_000_001),
    ] {
        assert_eq!(text.parse(), Ok(Span::from_nanos(nanos)), "{text}");
    }
}

#[test]
fn a_faulty_duration_names_its_cause() {
    for (text, cause) in [
        ("5km", "is a length, but a time is needed"),
        ("30m", "did you mean `min`?"),
        ("30mins", "did you mean `min`?"),
        ("0.5ns", "not a whole number of nanoseconds"),
        ("-1s", "not a duration"),
        ("1,5s", "not a duration"),
        ("00:05.5", "with its hours"),
        ("1h30", "not a duration"),
        ("1e40s", "not a duration"),
        ("", "not a duration"),
    ] {
        assert_says(&text.parse::<Span>().unwrap_err().to_string(), cause);
    }
    for step in ["0s", "0Hz", "2000MHz", "1/0s"] {
        assert_says(&step.parse::<Period>().unwrap_err().to_string(), "not a step");
    }
}

#[test]
fn a_step_is_the_same_however_it_is_written() {
    assert_eq!("60Hz".parse::<Period>(), "1/60s".parse());
    assert_eq!("0.1kHz".parse::<Period>(), "10ms".parse());
}

#[test]
fn quantities_convert_by_their_definitions() {
    for (text, unit, expected) in [
        ("36km/h", "m/s", 10.0),
        ("60 mph", "km/h", 96.56064),
        ("1200/h", "1/s", 1.0 / 3.0),
        ("900 veh/h", "Hz", 0.25),
        ("500kbit/s", "bit/s", 5e5),
        ("300B", "bit", 2400.0),
        ("20dBm", "W", 0.1),
        ("1mW", "dBm", 0.0),
        ("180deg", "rad", std::f64::consts::PI),
        ("60rpm", "deg/s", 360.0),
        ("212degF", "degC", 100.0),
        ("1kWh", "MJ", 3.6),
        ("9.81 m/s^2", "N/kg", 9.81),
        ("2 kg/(m.s²)", "Pa", 2.0),
        ("5%", "1", 0.05),
        ("10", "km/h", 36.0),
    ] {
        let value = parse_quantity(text, &unit.parse().unwrap()).unwrap();
        assert!((value - expected).abs() <= 1e-12 * expected.abs().max(1.0), "{text} is {value} {unit}");
    }
}

#[test]
fn a_power_a_rate_and_an_angle_need_their_units() {
    assert_says(&"20".parse::<Power>().unwrap_err().to_string(), "a power needs a unit");
    assert_says(&"1200".parse::<Rate>().unwrap_err().to_string(), "write `1200/h` or `1200/s`");
    assert_says(&"90".parse::<Angle>().unwrap_err().to_string(), "an angle needs a unit");
    assert_says(&"50kg".parse::<Speed>().unwrap_err().to_string(), "`kg` is a mass, but a speed");
    assert_says(&"50kmh".parse::<Speed>().unwrap_err().to_string(), "did you mean `km/h`?");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn what_is_written_reads_back(nanos in 0..1_i64 << 61, divisor in 1..1000_i64, rate in 0.0..1e4) {
        prop_assert_eq!(Span::from_nanos(nanos).to_string().parse(), Ok(Span::from_nanos(nanos)));
        prop_assert_eq!(Time::from_nanos(-nanos).to_string().parse(), Ok(Time::from_nanos(-nanos)));
        let period: Period = format!("{}/{divisor}ns", nanos.max(divisor)).parse().unwrap();
        prop_assert_eq!(period.to_string().parse(), Ok(period));
        prop_assert_eq!(serde_json::from_value::<Rate>(serde_json::json!(Rate(rate))).unwrap(), Rate(rate));
    }

    #[test]
    fn the_last_tick_is_the_one_before_the_next(numerator in 7..1000_u64, denominator in 1..8_u64, elapsed in 0..1_000_000_i64) {
        let (period, elapsed) = (format!("{numerator}/{denominator}ns").parse::<Period>().unwrap(), Span::from_nanos(elapsed));
        let last = period.last_tick(elapsed);
        prop_assert!(period.tick(last) <= elapsed && elapsed < period.tick(last + 1));
    }

    #[test]
    fn text_that_is_accepted_is_a_finite_value_and_no_text_panics(text in "[-+0-9.e:/()^² a-zµHW]{0,14}") {
        if let Ok(period) = text.parse::<Period>() {
            prop_assert!(period.tick(1) > Span::ZERO);
        }
        if let Ok(Speed(speed)) = text.parse() {
            prop_assert!(speed.is_finite());
        }
        if let Ok(span) = text.parse::<Span>() {
            prop_assert!(span >= Span::ZERO);
        }
    }
}
