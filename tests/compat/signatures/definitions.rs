//! The module `definitions`.

use super::*;

functions! {
    Definitions {
        fn new() -> Definitions;
        fn from_json(file: impl AsRef<[u8]>) -> Result<Definitions>;
        fn from_json_with(file: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Definitions>;
        fn problems(it: &Definitions) -> &[Problem];
        fn vhost['r](it: &'r Definitions, name: &str) -> Result<&'r Topology>;
        fn vhost_mut(it: &mut Definitions, name: impl Into<String>) -> &mut Topology;
        fn vhosts(it: &Definitions) -> impl Iterator<Item = (&str, &Topology)>;
        fn users(it: &Definitions) -> impl Iterator<Item = &str>;
        fn permissions(it: &Definitions, user: &str, vhost: &str) -> Result<Permissions>;
        fn set_permissions(it: &mut Definitions, permissions: Permissions);
        fn lint(it: &Definitions, vhost: &str) -> Result<LintReport>;
        fn forget_refused(it: &mut Definitions);
        fn export(it: &Definitions) -> Export;
    }
    Export {
        fn json(it: &Export) -> &str;
        fn problems(it: &Export) -> &[Problem];
    }
    Problem {
        fn path(it: &Problem) -> &str;
        fn vhost(it: &Problem) -> Option<&str>;
        fn kind(it: &Problem) -> ProblemKind;
        fn message(it: &Problem) -> &str;
        fn is_refused(it: &Problem) -> bool;
    }
    ProblemKind {
        fn as_str(it: ProblemKind) -> &'static str;
    }
    ReadOptions {
        fn new() -> ReadOptions;
        fn strict(it: ReadOptions) -> ReadOptions;
        fn vhost(it: ReadOptions, name: impl Into<String>) -> ReadOptions;
    }
}

variants! {
    ProblemKind {
        InvalidObject, InvalidValue, DanglingBinding, UnlistedVhost, UnlistedUser, SingleVhost,
        PluginExchange, Ignored, Inexpressible, NotDefinitions
    }
}

traits! {
    Definitions: Clone + Default + From<Topology> + PartialEq + Eq + Debug,
    Export: Clone + PartialEq + Eq + Debug,
    Problem: Clone + Debug + PartialEq + Eq + Display,
    ProblemKind: Clone + Copy + Debug + PartialEq + Eq + Hash,
    ReadOptions: Clone + Debug + Default + PartialEq + Eq,
}
