//! A gateway that routes requests into mailboxes of its own, with the core alone.

use std::collections::VecDeque;

use leveret::explain::{Fallback, Mismatch};
use leveret::{
    Binding, ErrorKind, Exchange, HeaderSource, Headers, HeadersMatcher, MatchMode, MatchScratch,
    Queue, Router, TopicMatcher, Topology, Value, ValueRef,
};

use crate::Outcome;

struct Request {
    id: u32,
    path: &'static str,
    tenant: String,
    version: i64,
}

fn request(id: u32, path: &'static str, tenant: &str, version: i64) -> Request {
    Request { id, path, tenant: tenant.to_owned(), version }
}

impl HeaderSource for Request {
    fn headers(&self) -> impl Iterator<Item = (&str, ValueRef<'_>)> {
        [("tenant", self.tenant.as_str().into()), ("version", self.version.into())].into_iter()
    }
}

#[derive(Default)]
struct Gateway {
    topology: Topology,
    router: Router,
    /// By `QueueId::index`.
    mailboxes: Vec<VecDeque<u32>>,
    closed_paths: TopicMatcher<&'static str>,
    bans: HeadersMatcher<&'static str>,
    scratch: MatchScratch,
}

#[derive(Debug, PartialEq)]
enum Answer {
    Queued(usize),
    Refused(&'static str),
}

impl Gateway {
    fn new() -> leveret::Result<Self> {
        let mut gateway = Self { router: Router::with_cache(64), ..Self::default() };
        let topology = &mut gateway.topology;
        topology.declare_exchange(Exchange::topic("api").alternate("unknown"))?;
        topology.declare_exchange(Exchange::fanout("unknown").internal())?;
        topology.declare_exchange(Exchange::headers("tenants").internal())?;
        topology.bind(Binding::to_exchange("api", "tenants").key("cart.#"))?;

        gateway.attach(Binding::new("api", "carts").key("cart.*"))?;
        gateway.attach(Binding::new("unknown", "strays"))?;
        let canary = Binding::new("tenants", "canary").match_mode(MatchMode::All);
        gateway.attach(canary.argument("tenant", "acme").argument("version", 2))?;
        Ok(gateway)
    }

    fn attach(&mut self, binding: Binding) -> leveret::Result<()> {
        let queue = self.topology.declare_queue(Queue::new(binding.destination().name()))?;
        if self.mailboxes.len() <= queue.index() {
            self.mailboxes.resize_with(queue.index() + 1, VecDeque::new);
        }
        self.topology.bind(binding).map(drop)
    }

    fn detach(&mut self, name: &str) -> leveret::Result<()> {
        if let Some(queue) = self.topology.delete_queue(name)? {
            self.mailboxes[queue.index()].clear();
        }
        Ok(())
    }

    fn accept(&mut self, request: &Request) -> leveret::Result<Answer> {
        if let Some(reason) = self.closed_paths.matches_with(request.path, &mut self.scratch).min()
        {
            return Ok(Answer::Refused(reason));
        }
        if let Some(reason) = self.bans.matches_with(request, &mut self.scratch).min() {
            return Ok(Answer::Refused(reason));
        }
        let routes =
            self.router.route_with_headers(&self.topology, "api", request.path, request)?;
        for queue in routes {
            self.mailboxes[queue.index()].push_back(request.id);
        }
        Ok(Answer::Queued(routes.len()))
    }

    fn collect(&mut self, name: &str) -> leveret::Result<Vec<u32>> {
        Ok(self.mailboxes[self.topology.queue_id(name)?.index()].drain(..).collect())
    }
}

#[test]
fn the_gateway_fills_its_mailboxes_and_follows_changes() -> Outcome {
    let mut gateway = Gateway::new()?;
    assert_eq!(gateway.accept(&request(1, "cart.add", "acme", 2))?, Answer::Queued(2));
    assert_eq!(gateway.accept(&request(2, "cart.add", "acme", 1))?, Answer::Queued(1));
    assert_eq!(gateway.accept(&request(3, "crat.add", "acme", 2))?, Answer::Queued(1));
    assert_eq!(gateway.collect("carts")?, [1, 2]);
    assert_eq!(gateway.collect("strays")?, [3]);

    let stale = gateway.topology.queue_id("canary")?;
    gateway.detach("canary")?;
    gateway.attach(Binding::new("api", "log").key("#"))?;
    assert_eq!(gateway.accept(&request(4, "cart.add", "acme", 2))?, Answer::Queued(2));
    assert_eq!(gateway.collect("log")?, [4]);
    assert_eq!(gateway.topology.queue(stale).unwrap_err().kind(), ErrorKind::NotFound);

    let Gateway { topology, router, .. } = &mut gateway;
    let routes = topology.route("api", "cart.add")?;
    assert_eq!(topology.queue_names(&routes)?, ["carts", "log"]);
    assert_eq!(router.route(topology, "api", "cart.add")?, &routes);
    assert!(topology.unbind(&Binding::new("api", "log").key("#"))?);
    assert!(!router.route(topology, "api", "cart.add")?.contains(topology.queue_id("log")?));

    let error = topology.route("tenants", "").unwrap_err();
    assert_eq!((error.kind(), error.reply_code()), (ErrorKind::AccessRefused, 403));
    Ok(())
}

#[test]
fn the_gateway_refuses_by_path_and_by_header_until_told_otherwise() -> Outcome {
    let mut gateway = Gateway::new()?;
    let rule =
        Headers::new().with("x-match", MatchMode::Any).with("tenant", "mallory").with("version", 0);
    gateway.bans.insert(&rule, "banned")?;
    gateway.closed_paths.insert("*.export.#", "closed");
    assert_eq!(gateway.accept(&request(1, "cart.export", "acme", 1))?, Answer::Refused("closed"));
    assert_eq!(gateway.accept(&request(2, "cart.add", "acme", 0))?, Answer::Refused("banned"));
    assert!(gateway.bans.matches(&[("tenant", "mallory")]).eq(&["banned"]));
    assert_eq!(gateway.closed_paths.matches("export").count(), 0);

    assert!(gateway.bans.remove(&rule, &"banned"));
    assert!(gateway.closed_paths.remove("*.export.#", &"closed"));
    assert_eq!(gateway.accept(&request(3, "cart.export", "mallory", 0))?, Answer::Queued(1));
    assert_eq!(gateway.collect("carts")?, [3]);
    Ok(())
}

#[test]
fn the_gateway_can_tell_why_a_request_went_astray() -> Outcome {
    let topology = Gateway::new()?.topology;
    let typo = topology.explain("api", "crat.add")?;
    assert_eq!(typo.queues(), ["strays"]);
    let api = &typo.visits()[0];
    assert!(matches!(api.fallback(), Some(Fallback::Taken(name)) if name == "unknown"));
    let nearest = api.near_misses()[0].mismatch();
    assert!(matches!(nearest, Mismatch::Word { position: 0, expected, .. } if expected == "cart"));

    let old = topology.explain_with_headers("api", "cart.add", &request(1, "", "acme", 1))?;
    let tenants = old.visits().iter().find(|it| it.exchange() == "tenants").ok_or("not visited")?;
    assert!(tenants.matched().is_empty());
    match tenants.near_misses()[0].mismatch() {
        Mismatch::HeaderValue { name, found, .. } => {
            assert_eq!(name, "version");
            assert!(found.matches(&Value::from(1)));
        }
        other => panic!("{other:?}"),
    }
    Ok(())
}
