//! Time, ports, the component contract and the scheduler of Simbraid.
