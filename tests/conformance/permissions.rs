//! Replays `permissions/` through the pure query and through a user's connection.

use leveret::{Broker, Client, Connection, ErrorKind, Operation, Permissions, Result, Topology};
use serde_json::{Value as Json, json};

use crate::case::Case;
use crate::declaration::{self, done};
use crate::step::{Outcome, Step, Verdict};
use crate::{message, value};

const USER: &str = "ada.VHOST";
const VHOST: &str = "VHOST";

pub(crate) fn replay(case: &Case) -> Verdict {
    let mut replay = Replay { broker: Broker::new(), user: None };
    case.play(|step| if step.op() == "login" { replay.login(step) } else { replay.step(step) })
}

struct Replay {
    broker: Broker<String>,
    /// `None` while the administrator acts.
    user: Option<(Permissions, Connection<String>)>,
}

impl Replay {
    fn login(&mut self, step: &Step) -> Verdict {
        let permissions = permissions(step).map_err(|error| error.to_string())?;
        compare_denial(step, permissions.check(&self.broker.topology(), Operation::Connect))?;
        let outcome = match self.broker.connect_as(permissions.clone()) {
            Ok(connection) => {
                self.user = Some((permissions, connection));
                Ok(Json::Null)
            }
            // AMQP has a code of its own for refusing a connection.
            Err(error) if error.kind() == ErrorKind::AccessRefused => Ok(json!({ "error": 530 })),
            Err(error) => Err(error),
        };
        step.check("Broker::connect_as", outcome)
    }

    fn step(&self, step: &Step) -> Verdict {
        let Some((permissions, connection)) = &self.user else {
            return step.check("Broker", self.perform(step, &self.broker));
        };
        compare_denial(step, ask(step, permissions, &self.broker.topology()))?;
        step.check("Channel", self.perform(step, &connection.channel()))
    }

    fn perform(&self, step: &Step, client: &Client<String>) -> Outcome {
        let queue = step.text("queue");
        match step.op() {
            "publish" => {
                done(Ok(client.publish(step.text("exchange"), message::publication(step))?))
            }
            "get" => done(client.get_and_ack(queue)),
            "consume" => done(client.consume(queue)),
            "purge" => done(client.purge_queue(queue)),
            _ => declaration::apply_to_broker(step, &self.broker, client),
        }
    }
}

fn permissions(step: &Step) -> Result<Permissions> {
    let mut permissions = Permissions::new(USER, VHOST);
    if step.has("permissions") {
        let [configure, write, read] =
            texts(step.json("permissions"), ["configure", "write", "read"]);
        permissions = permissions.configure(configure)?.write(write)?.read(read)?;
    }
    for topic in step.json("topics").as_array().into_iter().flatten() {
        let [exchange, write, read] = texts(topic, ["exchange", "write", "read"]);
        permissions = permissions.topic(exchange, write, read)?;
    }
    Ok(permissions)
}

fn texts<'a>(object: &'a Json, fields: [&str; 3]) -> [&'a str; 3] {
    fields.map(|field| value::text(&object[field]))
}

fn ask(step: &Step, permissions: &Permissions, topology: &Topology) -> Result<()> {
    let check = |operation: Operation<'_>| permissions.check(topology, operation);
    let (exchange, queue, key) = (step.text("exchange"), step.text("queue"), step.text("key"));
    match step.op() {
        "declare_exchange" if step.flag("passive") => check(Operation::CheckExchange(exchange)),
        "declare_exchange" => check(Operation::DeclareExchange(&declaration::exchange(step)?)),
        "delete_exchange" => check(Operation::DeleteExchange(exchange)),
        "declare_queue" if step.flag("passive") => check(Operation::CheckQueue(queue)),
        "declare_queue" => check(Operation::DeclareQueue(&declaration::queue(step))),
        "delete_queue" => check(Operation::DeleteQueue(queue)),
        "bind" => check(Operation::Bind(&declaration::binding(step))),
        "unbind" => check(Operation::Unbind(&declaration::binding(step))),
        "publish" if step.has("headers") => {
            check(Operation::publish_with_headers(exchange, key, &step.table("headers")))
        }
        "publish" => check(Operation::publish(exchange, key)),
        "get" | "consume" => check(Operation::Consume(queue)),
        "purge" => check(Operation::Purge(queue)),
        op => panic!("unknown op {op:?}"),
    }
}

/// The query answers only whether permission is lacking, which is not the only cause of a 403.
fn compare_denial(step: &Step, answer: Result<()>) -> Verdict {
    let is_denied = answer.as_ref().is_err_and(|error| error.kind() == ErrorKind::AccessRefused);
    match answer {
        Err(error) if !is_denied => step.check("Permissions::check", Err(error)),
        _ if is_denied == step.flag("denied") => Ok(()),
        _ => Err(format!("Permissions::check gave {answer:?}")),
    }
}
