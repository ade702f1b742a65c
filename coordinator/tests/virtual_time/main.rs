//! The search and the scheduler on stand-in trials, without a clock, a disk or a network.

mod faults;
mod finals;
mod landscapes;
mod occupancy;
mod scheduler;
mod search;
mod world;
