//! An FMU's own copies of its state.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::rc::Rc;

use simbraid_engine::Result;

use super::Instance;
use super::functions::Function;

type State = *mut c_void;

/// A state that its instance can return to.
pub(crate) struct Snapshot {
    instance: Rc<Instance>,
    state: State,
}

impl Snapshot {
    pub fn take(instance: &Rc<Instance>) -> Result<Self> {
        // A state could be overwritten in place, but many FMUs then leak the old one.
        let mut snapshot = Self { instance: instance.clone(), state: null_mut() };
        call!(instance, Function::GetState, &raw mut snapshot.state => *mut State)?;
        Ok(snapshot)
    }

    pub fn from_bytes(instance: &Rc<Instance>, bytes: &[u8]) -> Result<Self> {
        let mut snapshot = Self { instance: instance.clone(), state: null_mut() };
        call!(instance, Function::Deserialize, bytes.as_ptr() => *const u8, bytes.len() => usize,
            &raw mut snapshot.state => *mut State)?;
        Ok(snapshot)
    }

    pub fn restore(&self) -> Result<()> {
        call!(self.instance, Function::SetState, self.state => State)
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut size = 0;
        call!(self.instance, Function::SerializedSize, self.state => State, &raw mut size => *mut usize)?;
        let mut bytes = vec![0; size];
        call!(self.instance, Function::Serialize, self.state => State, bytes.as_mut_ptr() => *mut u8, size => usize)?;
        Ok(bytes)
    }

    fn free(&mut self) -> Result<()> {
        call!(self.instance, Function::FreeState, &raw mut self.state => *mut State)
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        if !self.state.is_null() && !self.instance.has_failed() && !self.instance.is_corrupted() {
            drop(self.free());
        }
    }
}
