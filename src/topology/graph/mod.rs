//! A topology as a picture, in Mermaid or Graphviz's DOT.

mod dot;
mod drawing;
mod label;
mod mermaid;

use self::drawing::Drawing;
use super::{Explanation, Topology};

/// A picture of a [`Topology`]: exchanges, queues, bindings, and the alternate and dead-letter
/// exchanges in force.
///
/// Built-in exchanges appear only where they are used, and a target that does not exist is marked
/// as missing. Equal topologies give equal text. No name is ever read as markup, and control
/// characters are drawn as escapes such as `\n`.
///
/// ```
/// use leveret::{Binding, Queue, Topology};
///
/// let mut topology = Topology::new();
/// topology.declare_queue(Queue::new("billing"))?;
/// topology.bind(Binding::new("amq.topic", "billing").key("order.paid"))?;
/// assert_eq!(
///     topology.graph().to_mermaid(),
///     r#"flowchart LR
///   n0{{"amq.topic<br>topic"}}
///   n1["billing"]
///   n0 -->|"order.paid"| n1
/// "#
/// );
///
/// let path = topology.explain("amq.topic", "order.paid")?;
/// print!("{}", topology.graph().highlight(&path).to_dot());
/// # Ok::<(), leveret::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a graph does nothing until it is turned into text"]
pub struct Graph<'a> {
    topology: &'a Topology,
    path: Option<&'a Explanation>,
}

impl Topology {
    /// A picture of this topology.
    pub fn graph(&self) -> Graph<'_> {
        Graph { topology: self, path: None }
    }
}

impl<'a> Graph<'a> {
    /// Highlights one message's path, as this topology [explained](Topology::explain) it.
    pub fn highlight(mut self, path: &'a Explanation) -> Self {
        self.path = Some(path);
        self
    }

    /// The picture as a Mermaid flowchart. Unless configured otherwise, Mermaid refuses one of over
    /// 500 edges or 50,000 characters.
    pub fn to_mermaid(&self) -> String {
        mermaid::Mermaid(&self.draw()).to_string()
    }

    /// The picture in Graphviz's DOT language.
    pub fn to_dot(&self) -> String {
        dot::Dot(&self.draw()).to_string()
    }

    fn draw(&self) -> Drawing {
        Drawing::of(self.topology, self.path)
    }
}

/// The colours of both formats.
mod colour {
    pub(super) const PATH: &str = "#d9480f";
    pub(super) const PATH_FILL: &str = "#ffe8cc";
    pub(super) const MISSING: &str = "#c92a2a";
}
