//! A tokio service whose parts talk in typed events, and that finishes its work before it stops.
//!
//! `cargo run --example tokio_service`

use std::time::Duration;

use leveret::{
    Binding, Broker, Consumer, ErrorKind, Exchange, Message, Overflow, Publisher, Queue, Result,
};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

const GRACE_PERIOD: Duration = Duration::from_secs(5);

#[derive(Debug)]
enum Event {
    Placed { order: u32, cents: u32 },
    Paid { order: u32 },
}

impl Event {
    /// Deriving the key from the event keeps the two from ever disagreeing.
    fn into_message(self) -> Message<Self> {
        let key = match self {
            Self::Placed { .. } => "order.placed",
            Self::Paid { .. } => "order.paid",
        };
        Message::new(key, self)
    }
}

/// Stands in for a web server: takes orders for as long as it is polled.
async fn storefront(mut events: Publisher<Event>) -> Result<()> {
    for order in 1.. {
        events.publish_async(Event::Placed { order, cents: 250 * order }.into_message()).await?;
        sleep(Duration::from_millis(10)).await;
    }
    Ok(())
}

async fn billing(mut inbox: Consumer<Event>, mut events: Publisher<Event>) -> Result<()> {
    loop {
        let delivery = inbox.recv_async().await?;
        if let Event::Placed { order, cents } = *delivery.body() {
            sleep(Duration::from_millis(25)).await;
            println!("billing:  charged {cents} cents for order {order}");
            // Publishing before the ack leaves no moment at which a drain finds nothing to do.
            events.publish_async(Event::Paid { order }.into_message()).await?;
        }
        delivery.ack()?;
    }
}

async fn shipping(mut inbox: Consumer<Event>) -> Result<()> {
    loop {
        let delivery = inbox.recv_async().await?;
        if let Event::Paid { order } = *delivery.body() {
            println!("shipping: sent order {order}");
        }
        delivery.ack()?;
    }
}

/// Gives a part of the service a queue of its own, which slows publishers when it is full.
fn inbox(broker: &Broker<Event>, name: &str, pattern: &str) -> Result<Consumer<Event>> {
    broker.declare_queue(Queue::new(name).max_length(64).overflow(Overflow::Wait))?;
    broker.bind(Binding::new("events", name).key(pattern))?;
    broker.consume(name)
}

#[tokio::main]
async fn main() -> Result<()> {
    let broker = Broker::<Event>::builder()
        .on_discard(|lost| eprintln!("lost {:?}: {}", lost.message().body(), lost.reason()))
        .build()?;
    broker.declare_exchange(Exchange::topic("events"))?;
    let events = broker.publisher("events")?;

    let mut handlers = JoinSet::new();
    handlers.spawn(billing(inbox(&broker, "billing", "order.placed")?, events.clone()));
    handlers.spawn(shipping(inbox(&broker, "shipping", "order.paid")?));

    // A real service would wait for `tokio::signal::ctrl_c()`.
    let stop = sleep(Duration::from_millis(60));
    tokio::select! {
        outcome = storefront(events) => outcome?,
        () = stop => println!("stopping: no new orders"),
    }

    // Handlers can still publish during a drain, so every order that was taken is also shipped.
    let report = match timeout(GRACE_PERIOD, broker.drain_async()).await {
        Ok(report) => report?,
        Err(_elapsed) => broker.try_drain()?,
    };

    // Closing wakes each handler with `Closed`, which is how their loops are meant to end.
    broker.close();
    for outcome in handlers.join_all().await {
        match outcome {
            Err(error) if error.kind() == ErrorKind::Closed => {}
            other => other?,
        }
    }
    println!("stopped, with {} events unhandled", report.messages_left());
    Ok(())
}
