//! What links of both directions have in common: they are opened, run, and opened again.

use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio::time::sleep;

use super::backoff::Backoff;
use super::board::Board;
use super::remote::Remote;
use crate::{Broker, Codec, Result};

/// How often an idle link looks at things that cannot wake it.
pub(super) const GLANCE: Duration = Duration::from_millis(50);

/// The steps of a shutdown. Handlers of inbound messages may publish, so outboxes come last.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Phase {
    Running,
    SettlingInbound,
    EmptyingOutboxes,
}

pub(super) struct Context<T> {
    pub(super) broker: Broker<T>,
    pub(super) codec: Arc<dyn Codec<T>>,
    pub(super) board: Arc<Board>,
    pub(super) remote: Remote,
    pub(super) phase: watch::Sender<Phase>,
}

impl<T> Context<T> {
    pub(super) fn has_reached(&self, phase: Phase) -> bool {
        *self.phase.borrow() >= phase
    }

    pub(super) async fn reach(&self, phase: Phase) {
        let _ = self.phase.subscribe().wait_for(|&now| now >= phase).await;
    }
}

pub(super) trait Link<T>: Display {
    /// The link's part of one connection.
    type Session;

    async fn open(&mut self, context: &Context<T>) -> Result<Self::Session>;

    /// Carries messages until the link fails, or has done its part of a shutdown.
    async fn run(&mut self, session: Self::Session, context: &Context<T>) -> Result<()>;

    /// Resolves once a shutdown needs nothing more of a link that is down.
    fn dispensable<'a>(
        &self,
        context: &'a Context<T>,
    ) -> impl Future<Output = ()> + use<'a, T, Self>;
}

/// Keeps a link going until the shutdown. `session` is `None` if it could not be opened at the start.
pub(super) async fn supervise<T, L: Link<T>>(
    mut link: L,
    mut session: Option<L::Session>,
    context: &Context<T>,
) {
    let (board, mut backoff) = (&context.board, Backoff::default());
    loop {
        if let Some(session) = session.take() {
            let opened = Instant::now();
            let Err(error) = link.run(session, context).await else { return };
            board.note(|notes| notes.links_down += 1);
            board.report(error.about(&link));
            context.remote.doubt_declarations();
            backoff.forgive(opened.elapsed());
        }
        let dispensable = link.dispensable(context);
        let reopen = async {
            sleep(backoff.next_pause()).await;
            link.open(context).await
        };
        let outcome = tokio::select! {
            outcome = reopen => outcome,
            () = dispensable => return,
        };
        session = outcome.map_err(|error| board.report(error.about(&link))).ok();
        if session.is_some() {
            board.note(|notes| notes.links_down -= 1);
            board.count(|status| status.reconnects += 1);
        }
    }
}
