//! The management API of the node that `AMQP_URL` names.

use std::env;
use std::time::Duration;

use serde_json::Value as Json;
use ureq::Agent;
use ureq::http::{Request, Uri};

const AMQP_PORT: u16 = 5672;
const MANAGEMENT_OFFSET: u32 = 10_000;
const TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) struct Management {
    agent: Agent,
    /// With the credentials, which the agent sends as basic authentication.
    root: String,
    user: String,
}

impl Management {
    pub(crate) fn from_env() -> Self {
        let url =
            env::var("AMQP_URL").expect("set AMQP_URL, as `scripts/rabbitmq start` prints it");
        let url: Uri = url.parse().expect("AMQP_URL is a URL");
        assert_eq!(url.scheme_str(), Some("amqp"), "AMQP_URL must start with amqp://");
        let authority = url.authority().expect("AMQP_URL has a host");
        let login = authority.as_str().rsplit_once('@').map_or("guest:guest", |(login, _)| login);
        let port = u32::from(authority.port_u16().unwrap_or(AMQP_PORT)) + MANAGEMENT_OFFSET;
        let config = Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(TIMEOUT));
        Self {
            agent: config.build().into(),
            root: format!("http://{login}@{}:{port}/api", authority.host()),
            user: login.split_once(':').map_or(login, |(user, _)| user).into(),
        }
    }

    pub(crate) fn user(&self) -> &str {
        &self.user
    }

    /// Returns the reply, which is `null` if it has no body.
    pub(crate) fn call(&self, method: &str, path: &[&str], body: &str) -> Result<Json, String> {
        let path = String::from_iter(path.iter().map(|segment| format!("/{}", encode(segment))));
        self.send(method, &path, body).map_err(|cause| format!("{method} {path}: {cause}"))
    }

    fn send(
        &self,
        method: &str,
        path: &str,
        body: &str,
    ) -> Result<Json, Box<dyn std::error::Error>> {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.root));
        let mut response =
            self.agent.run(request.header("content-type", "application/json").body(body)?)?;
        let text = response.body_mut().read_to_string()?;
        if !response.status().is_success() {
            return Err(format!("{} {text}", response.status()).into());
        }
        Ok(if text.is_empty() { Json::Null } else { serde_json::from_str(&text)? })
    }
}

fn encode(segment: &str) -> String {
    let escape = |byte: u8| match byte {
        b'-' | b'.' | b'_' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    };
    segment.bytes().map(escape).collect()
}
