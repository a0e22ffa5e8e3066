//! A broker with a store, through restarts, crashes and failing disks.

mod behaviour;
mod crashes;
