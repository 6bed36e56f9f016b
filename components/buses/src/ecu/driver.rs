//! An ECU as the CAN controller of an FMU's driver code, which it serves by FMI-LS-BUS.

use simbraid_engine::{Build, Error, Input, Io, Output, Result};

use super::{Ecu, SEND};
use crate::can::CanBusConfig;
use crate::fields::Row;
use crate::frame::{Frame, from_hex, to_hex};
use crate::ls_bus::{Indication, Request, requests};

/// The link between a bus and a terminal of the application.
#[derive(Clone, Copy)]
pub(super) struct Driver {
    pub operations: Input,
    pub errors: Input,
    indications: Output,
    /// The bus's two, in bit/s.
    bitrates: [f64; 2],
}

impl Driver {
    pub fn new(name: &str, bus: &CanBusConfig, build: &Build) -> Result<Self> {
        let bitrate = bus.bitrate(bus.database()?);
        Ok(Self {
            operations: build.input(&format!("{name}/tx"))?,
            errors: build.input(&format!("{name}/errors"))?,
            indications: build.output(&format!("{name}/rx"))?,
            bitrates: [bitrate, bus.data_bitrate.map_or(bitrate, |rate| rate.0)],
        })
    }
}

impl Ecu {
    pub(super) fn indicate(&self, bus: usize, indication: Indication, io: &mut Io) -> Result<()> {
        let Some(driver) = self.buses[bus].driver else { return Ok(()) };
        io.emit(driver.indications, [to_hex(&indication.encode()).into()])
    }

    /// Takes a frame that its node has sent, which may as well have been the gateway's or one of network management.
    pub(super) fn confirm(&mut self, bus: usize, frame: &Frame, io: &mut Io) -> Result<()> {
        match self.state.driven.contains(&(bus, frame.id)) {
            true => self.indicate(bus, Indication::Confirmed(frame.id), io),
            false => Ok(()),
        }
    }

    /// Takes a row of the bus's `errors`.
    pub(super) fn take_error(&mut self, bus: usize, row: Row, io: &mut Io) -> Result<()> {
        let (is_sender, id) = (*row.text(0) == self.node, row.int(1) as u32);
        match row.text(2).as_str() {
            "arbitration" if is_sender => self.indicate(bus, Indication::ArbitrationLost(id), io),
            "ack" if is_sender => self.indicate(bus, Indication::BusError { id, is_ack: true, is_sender }, io),
            "bit" | "clash" | "logged" if is_sender || self.hears(bus) => {
                self.indicate(bus, Indication::BusError { id, is_ack: false, is_sender }, io)
            }
            _ => Ok(()),
        }
    }

    pub(super) fn take_operations(&mut self, bus: usize, row: Row, io: &mut Io) -> Result<()> {
        for request in requests(&from_hex(row.text(0))?) {
            match request {
                Ok(Request::Transmit(frame)) => {
                    self.state.driven.insert((bus, frame.id));
                    self.to_bus(bus, SEND, frame.request(), io)?;
                }
                Ok(Request::Bitrate(rate)) => self.check_bitrate(bus, 0, rate)?,
                Ok(Request::DataBitrate(rate)) => self.check_bitrate(bus, 1, rate)?,
                Ok(Request::SingleShot(is_on)) => self.command(bus, if is_on { "single-shot" } else { "retry" }, io)?,
                Ok(Request::WakeUp) if self.buses[bus].is_managed => self.command(bus, "wake", io)?,
                Ok(Request::WakeUp | Request::Other) => {}
                Ok(Request::Xl) => return Err(Error::new("its application uses CAN XL, which is not modelled")),
                Ok(Request::FormatError) => self.state.format_errors += 1,
                Err(bytes) => {
                    self.state.format_errors += 1;
                    self.indicate(bus, Indication::Malformed(bytes), io)?;
                }
            }
        }
        Ok(())
    }

    /// A real node at another rate would destroy every frame.
    fn check_bitrate(&self, bus: usize, which: usize, wanted: u32) -> Result<()> {
        let (name, setting) = (&self.buses[bus].name, ["bitrate", "data_bitrate"][which]);
        match self.buses[bus].driver.map(|driver| driver.bitrates[which]) {
            Some(rate) if (rate - f64::from(wanted)).abs() >= 1.0 => {
                Err(Error::new(format!("its application sets a {setting} of {wanted} bit/s, and `{name}` has {rate}"))
                    .help(format!("give `{name}` the setting `{setting}: {wanted}bit/s`")))
            }
            _ => Ok(()),
        }
    }
}
