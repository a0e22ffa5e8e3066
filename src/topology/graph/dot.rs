//! A drawing in Graphviz's DOT language.

use std::fmt::{self, Display, Formatter};

use super::colour::{MISSING, PATH, PATH_FILL};
use super::drawing::{Drawing, Edge, Line, Node, Shape};
use super::label::Label;

const PREAMBLE: &str = r#"digraph {
  rankdir=LR
  node [fontname="Helvetica" fontsize=12]
  edge [fontname="Helvetica" fontsize=10]
"#;

pub(super) struct Dot<'a>(pub(super) &'a Drawing);

impl Display for Dot<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Drawing { nodes, edges } = self.0;
        f.write_str(PREAMBLE)?;
        nodes.iter().enumerate().try_for_each(|(index, node)| write_node(index, node, f))?;
        edges.iter().try_for_each(|edge| write_edge(edge, f))?;
        f.write_str("}\n")
    }
}

fn write_node(index: usize, node: &Node, f: &mut Formatter<'_>) -> fmt::Result {
    let shape = match node.shape {
        Shape::Exchange => "ellipse",
        Shape::Queue => "box",
    };
    write!(f, "  n{index} [label={} shape={shape}", quote(&node.label))?;
    if node.is_missing {
        write!(f, r#" style=dashed color="{MISSING}" fontcolor="{MISSING}""#)?;
    } else if node.is_on_path {
        write!(f, r#" style=filled color="{PATH}" fillcolor="{PATH_FILL}" penwidth=2"#)?;
    }
    f.write_str("]\n")
}

fn write_edge(edge: &Edge, f: &mut Formatter<'_>) -> fmt::Result {
    write!(f, "  n{} -> n{} [label={}", edge.from, edge.to, quote(&edge.label))?;
    if edge.line == Line::Detour {
        f.write_str(" style=dashed")?;
    }
    if edge.is_on_path {
        write!(f, r#" color="{PATH}" fontcolor="{PATH}" penwidth=2"#)?;
    }
    f.write_str("]\n")
}

fn quote(label: &Label) -> String {
    format!(r#""{}""#, label.join(escape, r"\n"))
}

/// Graphviz reads HTML entities even in a plain string.
fn escape(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', r#"\""#).replace('&', "&amp;")
}
