//! What soc-host does to the machine, tested in temporary folders.

#![cfg(test)]

mod approvals;
mod audit;
mod nmap;
mod stand_in;
mod unfinished;
