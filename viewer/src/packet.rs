//! Replies with arrays that the page hands to WebGL as they are.
//!
//! A packet is the length of a JSON header as four bytes, the header, and the arrays. The header's `arrays` has
//! each one's type, offset and length. Numbers are little-endian, and every array begins at a multiple of four.

use serde_json::{Value as Json, json};
use simbraid_engine::Text;

pub(crate) struct Packet {
    header: Json,
    body: Vec<u8>,
}

impl Packet {
    pub fn new(header: Json) -> Self {
        Self { header, body: Vec::new() }
    }

    pub fn floats(self, name: &str, values: &[f32]) -> Self {
        self.array(name, "f32", values.iter().map(|value| value.to_le_bytes()))
    }

    /// As `NAME`, their bytes, and `NAME_ends`, where each ends.
    pub fn texts(mut self, name: &str, texts: &[Text]) -> Self {
        let (start, mut ends) = (self.body.len(), Vec::with_capacity(texts.len()));
        for text in texts {
            self.body.extend_from_slice(text.as_bytes());
            ends.push(((self.body.len() - start) as u32).to_le_bytes());
        }
        self.header["arrays"][name] = json!(["u8", start, self.body.len() - start]);
        self.body.resize(self.body.len().next_multiple_of(4), 0);
        self.array(&format!("{name}_ends"), "u32", ends.into_iter())
    }

    fn array(mut self, name: &str, kind: &str, values: impl ExactSizeIterator<Item = [u8; 4]>) -> Self {
        self.header["arrays"][name] = json!([kind, self.body.len(), values.len()]);
        self.body.extend_from_slice(values.collect::<Vec<_>>().as_flattened());
        self
    }

    pub fn into_bytes(self) -> Vec<u8> {
        let mut header = self.header.to_string().into_bytes();
        header.resize(header.len().next_multiple_of(4), b' ');
        [&(header.len() as u32).to_le_bytes()[..], &header, &self.body].concat()
    }
}
