use leveret::{Binding, Exchange, Policy, Queue, Topology};

use crate::support::{ORDERS, PLUGIN, leveret, piped};

fn with_queues(queues: impl IntoIterator<Item = Queue>) -> Topology {
    let mut topology = Topology::new();
    for queue in queues {
        topology.declare_queue(queue).unwrap();
    }
    topology
}

#[test]
fn draws_the_example_with_a_path() {
    leveret(&["graph", ORDERS, "--route", "orders", "ordr.paid"]).prints(
        0,
        r#"flowchart LR
  n0{{"documents<br>headers"}}
  n1{{"failed<br>direct"}}
  n2{{"orders<br>topic"}}
  style n2 fill:#ffe8cc,stroke:#d9480f,stroke-width:2px,color:#000
  n3{{"unrouted<br>fanout"}}
  style n3 fill:#ffe8cc,stroke:#d9480f,stroke-width:2px,color:#000
  n4["audit"]
  n5["billing<br>quorum"]
  n6["invoices"]
  n7["parked"]
  n8["strays"]
  style n8 fill:#ffe8cc,stroke:#d9480f,stroke-width:2px,color:#000
  n0 -->|"format#58;#32;#34;pdf#34;<br>version#58;#32;2<br>x-match#58;#32;#34;all#34;"| n6
  n1 -->|"park"| n7
  n2 -->|"document.#42;"| n0
  n2 -.->|"alternate"| n3
  n2 -->|"order.#35;"| n4
  n2 -->|"order.paid.#42;"| n5
  n3 --> n8
  n5 -.->|"dead letters as<br>park"| n1
  n6 -.->|"dead letters as<br>park"| n1
  linkStyle 3,6 stroke:#d9480f,stroke-width:3px
"#,
    );
}

#[test]
fn takes_a_format_headers_and_json() {
    let dot = leveret(&["graph", ORDERS, "--format", "dot"]);
    dot.mentions(0, r#"n2 -> n3 [label="alternate" style=dashed]"#);
    assert_eq!(leveret(&["graph", ORDERS, "--format=dot", "--json"]).json()["graph"], dot.stdout);
    leveret(&["graph", ORDERS, "--route", "documents", "", "-Hformat=pdf", "-Hversion:int=2"])
        .mentions(0, "linkStyle 0 ");
    leveret(&["graph", ORDERS, "--header", "a=b"]).fails("--route");
}

#[test]
fn a_path_into_a_plugin_exchange_is_drawn_and_is_unknown() {
    piped(PLUGIN, &["graph", "-"]).mentions(0, "x-consistent-hash");
    piped(PLUGIN, &["graph", "-", "--route", "amq.fanout", ""])
        .mentions(2, "linkStyle 0,1 ")
        .complains("not implemented");
    let json = piped(PLUGIN, &["graph", "-", "--route", "shards", "", "--json"]).answers(2);
    assert_eq!([&json["vhost"], &json["unknown"]["reason"]], ["/", "plugin-exchange"]);
}

#[test]
fn missing_targets_are_marked() {
    let mut topology = with_queues([Queue::new("jobs").dead_letter_queue("lost")]);
    topology.declare_exchange(Exchange::topic("in").alternate("gone")).unwrap();
    let dot = topology.graph().to_dot();
    assert!(dot.contains(r#""gone\n(missing)" shape=ellipse"#), "{dot}");
    assert!(dot.contains(r#""lost\n(missing)" shape=box"#), "{dot}");
}

#[test]
fn built_in_exchanges_appear_only_in_use() {
    let mut topology = with_queues([Queue::new("jobs")]);
    topology.set_policy(Policy::new("all", "").set("alternate-exchange", "spare")).unwrap();
    assert_eq!(topology.graph().to_mermaid(), "flowchart LR\n  n0[\"jobs\"]\n");

    for (exchange, drawn) in [("", r#"[label="jobs" color="#), ("amq.topic", "spare")] {
        let path = topology.explain(exchange, "jobs").unwrap();
        let dot = topology.graph().highlight(&path).to_dot();
        assert!(dot.contains(drawn) && !dot.contains("amq.direct"), "{dot}");
    }
}

#[test]
fn the_order_of_declarations_does_not_show() {
    let draw = |names: [&str; 3]| {
        let mut topology = with_queues(names.map(Queue::new));
        for name in names {
            topology.bind(Binding::new("amq.topic", name).key(name)).unwrap();
            topology.bind(Binding::new("amq.topic", "a").key(name)).unwrap();
        }
        topology.graph().to_dot()
    };
    assert_eq!(draw(["a", "b", "c"]), draw(["c", "a", "b"]));
}

#[test]
fn any_name_stays_text() {
    for (name, dot, mermaid) in [
        (r#"a"b\"#, r#"a\"b\\"#, "a#34;b#92;"),
        ("&amp;", "&amp;amp;", "#38;amp#59;"),
        ("<script>", "<script>", "#60;script#62;"),
        ("`#35;%%`", "`#35;%%`", "#96;#35;35#59;#37;#37;#96;"),
        ("a\n\x1b", r"a\\n\\u{1b}", "a#92;n#92;u#123;1b#125;"),
        ("direction TB", "direction TB", "direction#32;TB"),
        ("_a_", "_a_", "#95;a#95;"),
    ] {
        let mut topology = with_queues([Queue::new("jobs")]);
        topology.bind(Binding::new("amq.direct", "jobs").key(name)).unwrap();
        let graph = topology.graph();
        assert!(graph.to_dot().contains(&format!("[label=\"{dot}\"]")), "{name:?}");
        assert!(graph.to_mermaid().contains(&format!("|\"{mermaid}\"|")), "{name:?}");
    }
}
