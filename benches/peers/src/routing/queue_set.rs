//! Deduplication for the peers, by the same method as leveret's own.

/// A set of queues that is emptied by starting a new epoch, without touching the stamps.
pub struct QueueSet {
    stamps: Vec<u32>,
    epoch: u32,
    members: Vec<u32>,
}

impl QueueSet {
    pub fn new(queues: usize) -> Self {
        Self { stamps: vec![0; queues], epoch: 0, members: Vec::new() }
    }

    /// Yields each of `queues` once.
    pub fn distinct<I: IntoIterator<Item = u32>>(&mut self, queues: I) -> Members<'_> {
        self.epoch += 1;
        self.members.clear();
        queues.into_iter().for_each(|queue| {
            let stamp = &mut self.stamps[queue as usize];
            if *stamp != self.epoch {
                *stamp = self.epoch;
                self.members.push(queue);
            }
        });
        self.members.iter().copied()
    }
}

type Members<'a> = std::iter::Copied<std::slice::Iter<'a, u32>>;
