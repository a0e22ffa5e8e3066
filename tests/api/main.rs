//! What the shape of the crate promises: its types' auto traits, and its layers.

mod auto_traits;
mod layers;
