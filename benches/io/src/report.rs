//! Figures as Markdown.

use std::fmt;

/// A table whose columns line up as plain text too.
pub struct Table(Vec<Vec<String>>);

impl Table {
    pub fn new<'a>(headings: impl IntoIterator<Item = &'a str>) -> Self {
        Self(vec![headings.into_iter().map(String::from).collect()])
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.0.push(cells.into_iter().collect());
    }

    fn width(&self, column: usize) -> usize {
        self.0.iter().filter_map(|row| row.get(column)).map(String::len).max().unwrap_or(0)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths: Vec<_> = (0..self.0[0].len()).map(|column| self.width(column)).collect();
        let rule = widths.iter().map(|&width| format!("{:->width$}", ":")).collect();
        for row in [&self.0[0], &rule].into_iter().chain(&self.0[1..]) {
            for (cell, width) in row.iter().zip(&widths) {
                write!(f, "| {cell:>width$} ")?;
            }
            writeln!(f, "|")?;
        }
        Ok(())
    }
}

/// What a ratio should be.
#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

impl Target {
    /// A line that says whether `ratio` meets the target.
    pub fn judge(self, what: &str, ratio: f64) -> String {
        let (side, bound, is_met) = match self {
            Self::AtLeast(bound) => ("least", bound, ratio >= bound),
            Self::AtMost(bound) => ("most", bound, ratio <= bound),
        };
        let verdict = if is_met { "met" } else { "MISSED" };
        format!("{what}: {ratio:.2} (target: at {side} {bound}, {verdict})")
    }
}

/// Rounds a figure that is not negative, and puts commas between its thousands.
pub fn grouped(figure: f64) -> String {
    let mut text = format!("{figure:.0}");
    for place in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(place, ',');
    }
    text
}
