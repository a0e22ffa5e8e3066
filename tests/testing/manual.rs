use leveret::Topology;

#[test]
fn the_manual_has_a_row_for_every_finding() {
    // The refusal of an unknown name is the one place where the library lists them.
    let refusal = Topology::new().lint().allow("").unwrap_err().to_string();
    let (_, names) = refusal.split_once("the names are ").unwrap();
    let page = include_str!("../../docs/testing.md");
    for name in names.split(", ") {
        assert!(page.contains(&format!("| `{name}` |")), "docs/testing.md has no row for {name}");
    }
}
