//! `leveret prove`

use clap::Args;
use leveret::analysis::{KeySet, Verdict};

use crate::headers::HeaderOptions;
use crate::input::Input;
use crate::json;
use crate::outcome::{Answer, Failure, Result};
use crate::output::{BAD, GOOD, Output};
use crate::source::LoadOptions;

const AFTER_HELP: &str = "\
Examples:
  leveret prove definitions.json orders 'order.#' --reaches audit
  leveret prove definitions.json orders 'order.#' --only audit billing
  leveret prove definitions.json orders 'order.#' --never invoices --any-headers
  leveret prove definitions.json documents '#' --routable --header format=pdf

The exit status is 0 if the claim holds, 1 if it fails and 2 for an error, which includes a claim
that can be neither proved nor refuted.";

/// Prove a claim about every key that matches a pattern
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
// Clap would put the claim first, where --only takes the other arguments for queues.
#[command(override_usage = "leveret prove [OPTIONS] <FILE> <EXCHANGE> <PATTERN> \
                            <--reaches <Q>|--never <Q>|--only <Q>...|--routable>")]
pub(crate) struct Prove {
    /// The definitions file, or - for standard input
    file: Input,

    /// The exchange to publish to; '' is the default exchange
    exchange: String,

    /// The routing keys, as a topic pattern, whatever the exchange's type
    pattern: String,

    #[command(flatten)]
    claim: Claim,

    #[command(flatten)]
    headers: HeaderOptions,

    /// Cover messages with any headers but CC and BCC, rather than with none
    #[arg(long, conflicts_with = "headers")]
    any_headers: bool,

    #[command(flatten)]
    options: LoadOptions,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct Claim {
    /// Every message reaches this queue
    #[arg(long, value_name = "Q")]
    reaches: Option<String>,

    /// No message reaches this queue
    #[arg(long, value_name = "Q")]
    never: Option<String>,

    /// No message reaches a queue other than these
    #[arg(long, value_name = "Q", num_args = 1..)]
    only: Option<Vec<String>>,

    /// Every message reaches some queue
    #[arg(long)]
    routable: bool,
}

impl Prove {
    pub(super) fn run(&self, output: &mut Output) -> Result<Answer> {
        let source = self.options.load(&self.file)?;
        let keys = source.topology()?.keys(&self.exchange, &self.pattern)?;
        let keys = if self.any_headers {
            keys.any_headers()
        } else {
            keys.with_headers(self.headers.to_headers())?
        };
        let verdict = self.claim.judge(&keys);

        match &verdict {
            _ if output.wants_json() => output.json(&json::verdict(&verdict)),
            Verdict::Holds => output.styled(GOOD, format_args!("holds {}", self.scope())),
            Verdict::Fails(_) => output.paragraph(BAD, &verdict),
            Verdict::Unknown(_) => {}
        }
        match verdict {
            Verdict::Unknown(question) => Err(Failure::new(question.to_string())),
            _ => Ok(Answer::yes_if(verdict.holds())),
        }
    }

    /// A bare "holds" would pass for a promise about any headers.
    fn scope(&self) -> String {
        match self.headers.to_headers() {
            _ if self.any_headers => "with any headers but CC and BCC".into(),
            headers if headers.is_empty() => "for messages without headers".into(),
            headers => format!("for messages with exactly the headers {headers}"),
        }
    }
}

impl Claim {
    fn judge(&self, keys: &KeySet) -> Verdict {
        match self {
            Self { reaches: Some(queue), .. } => keys.all_reach(queue),
            Self { never: Some(queue), .. } => keys.none_reach(queue),
            Self { only: Some(queues), .. } => keys.none_reach_except(queues),
            _ => keys.all_routable(),
        }
    }
}
