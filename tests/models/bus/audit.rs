//! What must hold after every step.

use leveret::{Message, Overflow};

use super::ledger::{Body, Book, Tally};
use super::publishing::fit;
use super::world::World;

impl World {
    pub fn audit(&mut self) {
        self.ledger.enter_discards();
        self.ledger.queues.retain(|queue, _| self.broker.queue_stats(queue).is_ok());
        assert_eq!(Tally::of(&self.broker.discards()), self.ledger.discards);

        let mut assigned = 0;
        for (queue, book) in &self.ledger.queues {
            self.audit_counts(queue, book);
            assigned += self.audit_consumers(queue, book);
        }
        self.audit_copies(assigned);
        self.audit_bodies();
        self.poll_the_unwoken();
    }

    pub fn ready(&self, queue: &str) -> Vec<Message<Body>> {
        self.broker.browse(queue, usize::MAX).expect("the queue exists")
    }

    fn audit_counts(&self, queue: &str, book: &Book) {
        let stats = self.broker.queue_stats(queue).expect("the queue exists");
        let ready = self.ready(queue);
        assert_eq!(stats.ready(), ready.len() as u64, "ready in {queue}");
        assert_eq!(stats.acked(), book.acked, "acked in {queue}");
        assert_eq!(Tally::of(stats.discards()), book.discards, "discarded by {queue}");
        let ended = stats.acked() + stats.dead_lettered() + stats.discards().total();
        assert_eq!(stats.published(), stats.ready() + stats.unacked() + ended, "{queue}");

        // Requeues may take the other modes over their limits, so those are checked on publishing.
        let is_within_limits = fit(&book.settings, ready.iter().map(|it| it.body().size));
        assert!(is_within_limits || book.settings.overflow() != Overflow::DropHead, "{queue}");
    }

    /// Returns how many messages are assigned and have yet to be received.
    fn audit_consumers(&self, queue: &str, book: &Book) -> u64 {
        let stats = self.broker.queue_stats(queue).expect("the queue exists");
        let workers = self.workers.iter().filter(|it| it.source.queue == queue);
        let workers = Vec::from_iter(workers.filter(|it| it.source.is_open()));
        assert_eq!(stats.consumers(), workers.len(), "consumers of {queue}");

        let capacities = workers.iter().map(|worker| match worker.source.terms.window() {
            Some(window) => {
                window.checked_sub(self.unsettled_by(worker)).expect("a prefetch is a limit")
            }
            None => worker.is_receiving().into(),
        });
        let capacities = Vec::from_iter(capacities);
        let loans = self.loans.iter().filter(|it| it.source.queue == queue && it.is_valid());
        let assigned = (stats.unacked().checked_sub(loans.count() as u64))
            .expect("every unsettled delivery counts as unacked");

        let (least, most) = if book.settings.single_active_consumer() {
            (capacities.iter().copied().min(), capacities.iter().copied().max())
        } else {
            (Some(capacities.iter().sum()), Some(capacities.iter().sum()))
        };
        assert!(assigned <= most.unwrap_or(0), "{queue} holds a message for nobody");
        let is_anyone_free = assigned < least.unwrap_or(0);
        assert!(stats.ready() == 0 || !is_anyone_free, "{queue} keeps a free consumer waiting");
        assigned
    }

    /// An assigned copy cannot be seen. But each copy that is owed and out of sight must be one.
    fn audit_copies(&self, assigned: u64) {
        let mut unseen = Vec::from_iter(self.ledger.messages.iter().map(|account| account.owed));
        let ready = self.ledger.queues.keys().flat_map(|queue| self.ready(queue));
        let unsettled = self.loans.iter().filter(|loan| loan.is_valid());
        for message in ready.chain(unsettled.map(|loan| loan.delivery.message().clone())) {
            let id = message.body().id;
            assert!(unseen[id] > 0, "message {id} is in more places than it has copies");
            unseen[id] -= 1;
        }
        assert_eq!(unseen.iter().sum::<u64>(), assigned, "unseen copies, by id: {unseen:?}");
    }

    /// That a body lives just as long as it is owed shows which messages the assigned ones are.
    fn audit_bodies(&mut self) {
        let lent = self.loans.iter().map(|loan| loan.delivery.body().id);
        let ours = Vec::from_iter(lent.chain(self.blocked.iter().map(|publish| publish.id)));
        for (id, account) in self.ledger.messages.iter_mut().enumerate() {
            let is_in_use = account.owed > 0 || ours.contains(&id);
            assert_eq!(account.body.is_alive(), is_in_use, "whether body {id} lives");
            let is_resolved = !matches!(account.receipt.try_wait(), Ok(None));
            assert!(is_in_use || is_resolved, "the receipt of message {id} never resolves");
        }
    }

    /// A future that nobody has woken must still be pending, which polling it checks.
    fn poll_the_unwoken(&mut self) {
        for at in 0..self.blocked.len() {
            if !self.blocked[at].is_woken() {
                self.poll_publish(at);
            }
        }
        for at in 0..self.workers.len() {
            if !self.workers[at].is_woken() {
                self.poll_receive(at);
            }
        }
    }
}
