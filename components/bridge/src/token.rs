//! The secret that peers share. It is never a setting, is never sent, and only ever leaves here as tags.

use std::path::Path;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use simbraid_engine::{Error, Result, read_text};

/// Whoever sees a greeting can try tokens against it at leisure.
const SHORTEST: usize = 16;
pub(crate) const TAG: usize = 16;

#[derive(Clone)]
pub(crate) struct Token(Key);

/// Signs or checks the frames of one direction of one connection.
#[derive(Clone)]
pub(crate) struct Key(Hmac<Sha256>);

impl Token {
    pub fn from_file(path: &Path) -> Result<Self> {
        Self::new(&read_text(path, 1 << 20)?)
    }

    pub fn from_variable(name: &str) -> Result<Self> {
        // A user may have put the token itself here, so the name is not repeated.
        Self::new(&std::env::var(name).map_err(|_| Error::new("no environment variable has this name"))?)
    }

    pub fn new(text: &str) -> Result<Self> {
        if text.trim().len() < SHORTEST {
            let error = Error::new(format!("the token has fewer than {SHORTEST} characters"));
            return Err(error.help("make one with `openssl rand -hex 16`"));
        }
        Ok(Self(Key::new(text.trim().as_bytes())))
    }

    pub fn key(&self, sender_nonce: &str, receiver_nonce: &str) -> Key {
        let text = format!("{sender_nonce} {receiver_nonce}");
        Key::new(&self.0.0.clone().chain_update(text).finalize().into_bytes())
    }
}

impl Key {
    fn new(bytes: &[u8]) -> Self {
        Self(Hmac::new_from_slice(bytes).expect("HMAC takes a key of any length"))
    }

    pub fn tag(&self, bytes: &[u8]) -> [u8; TAG] {
        let whole = self.0.clone().chain_update(bytes).finalize().into_bytes();
        std::array::from_fn(|index| whole[index])
    }

    pub fn verifies(&self, bytes: &[u8], tag: &[u8]) -> bool {
        tag.len() == TAG && self.0.clone().chain_update(bytes).verify_truncated_left(tag).is_ok()
    }
}

pub(crate) fn nonce() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| Error::new(format!("the system gives no random numbers: {error}")))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
