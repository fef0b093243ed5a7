//! Gateways on stores in memory, in virtual time.

mod faults;
mod gateways;
mod memory;
mod objects;
mod pad;
mod rig;
mod simulation;
mod upkeep;
mod versions;
