//! What TIGER/Line's class codes mean for cars. The files give no speeds, lanes or directions.

use crate::sketch::Profile;

const MILE_PER_HOUR: f32 = 0.447_04;

/// The part that a road plays where lines cross.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Grade {
    /// It meets whatever it crosses.
    Street,
    /// It passes over or under the streets that it crosses.
    Separated,
    /// It joins either kind.
    Ramp,
}

pub(super) struct Class {
    pub(super) profile: Profile,
    pub(super) grade: Grade,
    pub(super) level: i8,
}

/// The class of a CFCC or MTFCC; none for trails, alleys, driveways, walkways and ferries. Speeds and
/// lanes are GrooveNet's, but for the ramps'.
pub(super) fn class(code: &str) -> Option<Class> {
    let (name, rank, miles, lanes, grade) = match code.as_bytes() {
        [b'A' | b'P', b'1', _] | b"S1100" => ("highway", 14, 65.0, 2, Grade::Separated),
        [b'A' | b'P', b'2', _] | b"S1200" => ("primary", 12, 45.0, 2, Grade::Street),
        [b'A' | b'P', b'3', _] => ("secondary", 11, 35.0, 2, Grade::Street),
        [b'A' | b'P', b'6', b'3'] | b"S1630" => ("ramp", 8, 35.0, 1, Grade::Ramp),
        [b'A' | b'P', b'0' | b'4', _] | [b'A' | b'P', b'6', b'0'..=b'4'] | b"S1400" | b"S1640" => {
            ("local", 3, 25.0, 1, Grade::Street)
        }
        _ => return None,
    };
    // The last digit of a CFCC marks a tunnel or an underpass.
    let below = matches!(code.as_bytes(), [_, b'1'..=b'4', b'2' | b'3' | b'6' | b'7']);
    let profile = Profile::new(name, rank, [lanes; 2], miles * MILE_PER_HOUR);
    Some(Class { profile, grade: if below { Grade::Separated } else { grade }, level: -i8::from(below) })
}
