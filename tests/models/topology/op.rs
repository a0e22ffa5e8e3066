//! What can be done to a topology, and how that is drawn from bytes.

use std::ops::Range;

use arbitrary::{Arbitrary, Result, Unstructured};
use leveret::{Array, Binding, Exchange, ExchangeKind, Headers, Queue, Value};

use crate::draw::{self, one_in, pick};

#[derive(Debug)]
pub enum Op {
    Change(Vec<Change>),
    UnbindHeld(Range<usize>),
    Publish(Publish),
    /// Publishes [`Publish::along`] the binding at this position, since chance seldom hits one.
    PublishAlong(u8),
    /// Declares the exchange and the queue of this name passively.
    LookUp(String),
    /// Sets a clone aside.
    Fork,
    /// Carries on with the topology that was set aside, and the same routers.
    Switch,
}

#[derive(Debug)]
pub enum Change {
    DeclareExchange(Exchange),
    DeleteExchange(String),
    DeleteExchangeIfUnused(String),
    DeclareQueue(Queue),
    DeleteQueue(String),
    Bind(Binding),
    Unbind(Binding),
}

#[derive(Clone, Debug)]
pub struct Publish {
    pub exchange: String,
    pub key: String,
    pub headers: Headers,
}

impl Publish {
    /// A message made of a binding's own key and arguments, which as a rule matches it.
    pub fn along(binding: &Binding) -> Self {
        let headers = binding.arguments().iter().map(|(name, value)| match name {
            "CC" | "BCC" => (name, ["1"].into()),
            _ => (name, value.clone()),
        });
        Self {
            exchange: binding.source().into(),
            key: binding.get_key().into(),
            headers: headers.collect(),
        }
    }
}

impl Arbitrary<'_> for Op {
    fn arbitrary(u: &mut Unstructured<'_>) -> Result<Self> {
        Ok(match u.int_in_range(0..=31)? {
            0..6 => Self::Publish(publish(u)?),
            6..10 => Self::PublishAlong(u.arbitrary()?),
            10..20 => Self::Change(vec![change(u)?]),
            20..23 => Self::Change(fan(u)?),
            23..26 => Self::Change(chain(u)?),
            26..29 => Self::UnbindHeld(draw::positions(u)?),
            29 => Self::LookUp(name(u)?),
            30 => Self::Fork,
            _ => Self::Switch,
        })
    }
}

fn change(u: &mut Unstructured<'_>) -> Result<Change> {
    Ok(match u.int_in_range(0..=15)? {
        0..3 => Change::DeclareExchange(exchange(name(u)?, u)?),
        3..5 => Change::DeclareQueue(queue(u)?),
        5..11 => Change::Bind(binding(u)?),
        11 => Change::Unbind(binding(u)?),
        12 => Change::DeleteExchange(name(u)?),
        13 => Change::DeleteExchangeIfUnused(name(u)?),
        _ => Change::DeleteQueue(name(u)?),
    })
}

/// Queues, all bound to one exchange.
fn fan(u: &mut Unstructured<'_>) -> Result<Vec<Change>> {
    let (numbers, source) = (draw::numbers(u)?, source(u)?);
    let (pattern, arguments) = (draw::pattern(u)?, arguments(u)?);
    let changes = numbers.flat_map(|n| {
        let binding = Binding::new(&source, n.to_string())
            .key(draw::numbered(&pattern, n))
            .with_arguments(arguments.clone());
        [Change::DeclareQueue(Queue::new(n.to_string())), Change::Bind(binding)]
    });
    Ok(changes.collect())
}

/// Exchanges, each bound to the next, and the last to any name: often to one of the chain.
fn chain(u: &mut Unstructured<'_>) -> Result<Vec<Change>> {
    let start: u8 = u.int_in_range(0..=3)?;
    let end = start + pick(u, &[0, 1, 1, 2, 3, 12, 12, 70])?;
    let (last, template) = (link(end.to_string(), u)?, exchange(String::new(), u)?);
    let declarations = (start..=end).map(|n| {
        let exchange = Exchange::new(n.to_string(), template.kind().clone())
            .with_arguments(template.arguments().clone());
        if template.is_auto_delete() { exchange.auto_delete() } else { exchange }
    });
    let links = (start..end).map(|n| Binding::to_exchange(n.to_string(), (n + 1).to_string()));
    let bindings = links.chain([last]).map(|link| Change::Bind(link.key("#")));
    Ok(declarations.map(Change::DeclareExchange).chain(bindings).collect())
}

/// Queues and exchanges share these names, which are also words of keys.
fn name(u: &mut Unstructured<'_>) -> Result<String> {
    Ok(match u.int_in_range(0..=31)? {
        0..26 => u.int_in_range(0..=4_u8)?.to_string(),
        26 => draw::number(u)?.to_string(),
        27..31 => pick(u, &["", "", "a", "amq.topic", "amq.new", "amq.gen-1"])?.into(),
        _ => at_the_limit(u)?,
    })
}

fn source(u: &mut Unstructured<'_>) -> Result<String> {
    let built_in = ["", "amq.direct", "amq.fanout", "amq.topic", "amq.headers"];
    if one_in(u, 4)? { pick(u, &built_in).map(String::from) } else { name(u) }
}

/// The longest text that AMQP carries, or one byte more.
fn at_the_limit(u: &mut Unstructured<'_>) -> Result<String> {
    Ok("n".repeat(u.int_in_range(255..=256)?))
}

fn exchange(name: String, u: &mut Unstructured<'_>) -> Result<Exchange> {
    use ExchangeKind::{Direct, Fanout, Headers, Plugin, Topic};
    let kind = match one_in(u, 24)? {
        false => pick(u, &[Direct, Fanout, Topic, Headers])?,
        true => Plugin("x-random".into()),
    };
    let mut exchange = Exchange::new(name, kind);
    let flags: [(_, fn(_) -> _); 3] =
        [(2, Exchange::auto_delete), (6, Exchange::internal), (8, Exchange::transient)];
    for (rarity, set) in flags {
        if one_in(u, rarity)? {
            exchange = set(exchange);
        }
    }
    Ok(match u.int_in_range(0..=15)? {
        0..7 => exchange,
        7..14 => exchange.alternate(source(u)?),
        14 => exchange.argument("unknown", 1),
        _ => exchange.argument("alternate-exchange", 1),
    })
}

fn queue(u: &mut Unstructured<'_>) -> Result<Queue> {
    let queue = Queue::new(name(u)?);
    let lengths = [Value::I32(1), Value::I64(1), Value::I32(2), Value::I32(-1), "1".into()];
    Ok(match u.int_in_range(0..=11)? {
        0..6 => queue,
        6 => queue.transient(),
        7 => queue.auto_delete(),
        8 => queue.exclusive(),
        9 => queue.argument("unknown", 1),
        _ => queue.argument("x-max-length", pick(u, &lengths)?),
    })
}

fn link(source: String, u: &mut Unstructured<'_>) -> Result<Binding> {
    Ok(match one_in(u, 2)? {
        false => Binding::new(source, name(u)?),
        true => Binding::to_exchange(source, name(u)?),
    })
}

fn binding(u: &mut Unstructured<'_>) -> Result<Binding> {
    let link = link(source(u)?, u)?;
    let key = if one_in(u, 4)? { name(u)? } else { draw::pattern(u)? };
    Ok(link.key(key).with_arguments(arguments(u)?))
}

fn arguments(u: &mut Unstructured<'_>) -> Result<Headers> {
    match u.int_in_range(0..=7)? {
        0..3 => Ok(Headers::new()),
        3..6 => draw::rule(u),
        // A headers exchange sees one of these, and must not see the other.
        _ => Ok(Headers::from([(pick(u, &["CC", "BCC"])?, Value::Void)])),
    }
}

fn routing_key(u: &mut Unstructured<'_>) -> Result<String> {
    if one_in(u, 3)? { name(u) } else { draw::key(u) }
}

fn publish(u: &mut Unstructured<'_>) -> Result<Publish> {
    let (exchange, key, mut headers) = (source(u)?, routing_key(u)?, draw::headers(u)?);
    for header in ["CC", "BCC"] {
        if one_in(u, 5)? {
            let keys = [routing_key(u)?.into(), Value::Bytes(b"1".into()), name(u)?.into()];
            headers.insert(header, Array::new(keys).expect("it is flat"));
        }
    }
    Ok(Publish { exchange, key, headers })
}
