//! One recorded scenario.

use std::error::Error;
use std::panic::{self, AssertUnwindSafe};

use serde_json::{Value as Json, from_value};

use crate::step::{Step, Verdict};

pub(crate) struct Case {
    /// The file and line.
    origin: String,
    /// `file/case`, as `SEMANTICS.md` names it.
    id: String,
    tags: Vec<String>,
    steps: Vec<Step>,
}

impl Case {
    /// Whether its broker needs a size function, which keeps publishes off their fast paths.
    pub(crate) fn limits_bytes(&self) -> bool {
        self.steps.iter().any(|step| step.to_string().contains("max-length-bytes"))
    }

    pub(crate) fn parse(origin: &str, file_stem: &str, line: &str) -> Result<Self, Box<dyn Error>> {
        let case: Json = serde_json::from_str(line)?;
        let steps = case["steps"].as_array().ok_or("the case has no steps")?;
        let name = case["name"].as_str().ok_or("the case has no name")?;
        Ok(Self {
            origin: origin.into(),
            id: format!("{file_stem}/{name}"),
            tags: case.get("tags").cloned().map(from_value).transpose()?.unwrap_or_default(),
            steps: steps.iter().cloned().map(Step::new).collect(),
        })
    }

    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub(crate) fn has_any_tag(&self, tags: &[&str]) -> bool {
        self.tags.iter().any(|tag| tags.contains(&tag.as_str()))
    }

    /// Plays the steps up to the first that fails, since the rest would start from a wrong state.
    /// A panic fails only this case, so that it is reported with its step and the others still run.
    pub(crate) fn play(&self, mut play_step: impl FnMut(&Step) -> Verdict) -> Verdict {
        let Self { origin, id, .. } = self;
        self.steps.iter().zip(1..).try_for_each(|(step, number)| {
            panic::catch_unwind(AssertUnwindSafe(|| play_step(step)))
                .unwrap_or_else(|_| Err("panicked; the message is above".into()))
                .map_err(|fault| format!("{origin}: case {id}, step {number}\n{step}\n{fault}"))
        })
    }
}
