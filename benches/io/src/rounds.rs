//! Measuring contenders in turn, so that a slow spell of the machine falls on all of them.

use anyhow::Result;

/// Odd, so that the median is one of the samples.
pub const ROUNDS: usize = 5;

/// Does its work once, checks the result, and gives a figure.
pub type Contender<'a> = &'a dyn Fn() -> Result<f64>;

/// One contender's figures, in rising order.
pub struct Samples([f64; ROUNDS]);

impl Samples {
    fn new(mut figures: [f64; ROUNDS]) -> Self {
        figures.sort_by(f64::total_cmp);
        Self(figures)
    }

    pub fn median(&self) -> f64 {
        self.0[ROUNDS / 2]
    }

    /// The median, then the lowest and the highest figure.
    pub fn summary(&self, show: impl Fn(f64) -> String) -> String {
        let [lowest, .., highest] = self.0;
        format!("{} ({} to {})", show(self.median()), show(lowest), show(highest))
    }
}

/// The samples of each contender. Each round starts with the next one.
pub fn interleave(contenders: &[Contender<'_>]) -> Result<Vec<Samples>> {
    let mut rounds = [(); ROUNDS].map(|()| vec![0.0; contenders.len()]);
    for (round, figures) in rounds.iter_mut().enumerate() {
        for turn in (0..contenders.len()).cycle().skip(round).take(contenders.len()) {
            figures[turn] = contenders[turn]()?;
        }
    }
    let samples_of = |turn: usize| Samples::new(rounds.each_ref().map(|figures| figures[turn]));
    Ok((0..contenders.len()).map(samples_of).collect())
}
