//! Draws the panels in two columns.
//!
//! A bar is a rate, on a linear scale from zero: times that differ a thousandfold would need a
//! logarithmic one, on which lengths mislead. The chart brings its own background, because an
//! image cannot tell the colour of the page that shows it.

use std::fmt::{Display, Formatter, Result};

use crate::panels::{Bar, Panel};
use crate::three_digits;

const COLUMNS: usize = 2;
const MARGIN: usize = 24;
const HEADER: usize = 84;
const PANEL_WIDTH: usize = 430;
const LABEL_WIDTH: usize = 156;
const LONGEST_BAR: f64 = 190.0;
const LINE: usize = 20;

const STYLE: &str = "\
text { font-family: system-ui, 'Segoe UI', 'DejaVu Sans', sans-serif; font-size: 12px; fill: #1f2328 }
.heading { font-size: 17px; font-weight: 600 }
.title { font-size: 13px; font-weight: 600 }
.paper { fill: #ffffff; stroke: #d1d9e0 }
text.peer { fill: #59636e }
rect.peer { fill: #9aa4af }
rect.leveret { fill: #d9620f }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc }
  .paper { fill: #0d1117; stroke: #3d444d }
  text.peer { fill: #a5adb7 }
  rect.peer { fill: #656c76 }
  rect.leveret { fill: #f0883e }
}";

pub struct Chart<'a>(pub &'a [Panel]);

impl Display for Chart<'_> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let width = 2 * MARGIN + COLUMNS * PANEL_WIDTH;
        let height = HEADER + self.0.chunks(COLUMNS).map(row_height).sum::<usize>() - LINE / 2;
        writeln!(
            f,
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img">
<title>leveret against other Rust crates</title>
<style>
{STYLE}
</style>
<rect class="paper" x="0.5" y="0.5" width="{}" height="{}" rx="8"/>
<text class="heading" x="{MARGIN}" y="34">Messages a second: longer is faster</text>
<text class="peer" x="{MARGIN}" y="54">Each panel has its own linear scale. The number is the median time per message.</text>"#,
            width - 1,
            height - 1,
        )?;
        let mut y = HEADER;
        for row in self.0.chunks(COLUMNS) {
            for (column, panel) in row.iter().enumerate() {
                draw_panel(f, panel, MARGIN + column * PANEL_WIDTH, y)?;
            }
            y += row_height(row);
        }
        writeln!(f, "</svg>")
    }
}

fn row_height(row: &[Panel]) -> usize {
    LINE * (2 + row.iter().map(|panel| panel.bars.len()).max().unwrap_or(0))
}

fn draw_panel(f: &mut Formatter, panel: &Panel, x: usize, y: usize) -> Result {
    let Panel { workload, title, bars } = panel;
    writeln!(f, r#"<g transform="translate({x} {y})">"#)?;
    writeln!(f, r#"<text class="title" y="4">{workload}: {title}</text>"#)?;
    for (line, Bar { label, is_leveret, nanoseconds }) in (1..).zip(bars) {
        let class = if *is_leveret { "leveret" } else { "peer" };
        // A sliver shows that the slowest was measured.
        let length = (LONGEST_BAR * bars[0].nanoseconds / nanoseconds).max(1.0);
        let (top, baseline) = (line * LINE - 5, line * LINE + 6);
        let (end, time) = (LABEL_WIDTH as f64 + length + 6.0, duration(*nanoseconds));
        writeln!(
            f,
            r#"<text class="{class}" y="{baseline}">{label}</text>
<rect class="{class}" x="{LABEL_WIDTH}" y="{top}" width="{length:.1}" height="14" rx="2"/>
<text class="{class}" x="{end:.1}" y="{baseline}">{time}</text>"#
        )?;
    }
    writeln!(f, "</g>")
}

fn duration(nanoseconds: f64) -> String {
    match nanoseconds {
        ..1e3 => format!("{} ns", three_digits(nanoseconds)),
        1e3..1e6 => format!("{} µs", three_digits(nanoseconds / 1e3)),
        _ => format!("{} ms", three_digits(nanoseconds / 1e6)),
    }
}
