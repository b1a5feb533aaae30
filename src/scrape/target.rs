//! A URL to poll, and the secrets that go with it.

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::{Result, anyhow, ensure};
use reqwest::header::{ACCEPT, AUTHORIZATION};
use reqwest::redirect::Policy;
use reqwest::{Client, Request};
use url::{Host, Url};

use crate::table::Text;

const MARKER: &str = "[REDACTED:scrape_credential]";
/// A shorter secret may be part of a metric's name by chance, so it is replaced only as a whole word.
const DISTINCTIVE_LENGTH: usize = 12;
const SECRET_PARAMETERS: [&str; 7] = ["key", "token", "secret", "auth", "pass", "sig", "cred"];
const MAX_REDIRECTS: usize = 3;

pub struct Target {
    /// The URL without user, password and query, unless the user names it.
    pub name: Text,
    pub(super) client: Client,
    pub(super) request: Request,
    secrets: AhoCorasick,
}

impl Target {
    /// No error quotes the URL, which may hold a password. Its own credentials are sent in the token's place.
    pub fn new(url: &str, token: Option<&str>) -> Result<Self> {
        let url = if url.contains("://") { Url::parse(url) } else { Url::parse(&format!("http://{url}")) };
        let mut url = url.map_err(|error| anyhow!("{error}; write it like http://localhost:8000/metrics"))?;
        ensure!(matches!(url.scheme(), "http" | "https"), "only http and https can be scraped");
        ensure!(
            !url[url::Position::BeforePath..].contains('@'),
            "write a `/`, `?`, `#` or `@` in a password or path as %2F, %3F, %23 or %40"
        );
        if url.path() == "/" {
            url.set_path("/metrics");
        }
        let client = client_for(&url)?;
        let mut request = client.get(url.clone()).header(ACCEPT, "text/plain, application/json, */*");
        if let Some(token) = token.filter(|_| url.username().is_empty() && url.password().is_none()) {
            request = request.bearer_auth(token);
        }
        let request = request.build().map_err(|_| anyhow!("the token holds a character that a header cannot"))?;
        let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let secrets =
            secrets_in(&url).into_iter().chain(token.into_iter().chain(header.map(|(_, sent)| sent)).map(Into::into));
        let spellings = secrets.filter(|secret| !secret.is_empty()).flat_map(|secret: String| {
            let escaped = secret.replace('\\', r"\\").replace('"', "\\\"");
            [
                escaped.replace('/', r"\/"),
                escaped,
                url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
                secret,
            ]
        });
        let secrets = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(spellings)?;
        Ok(Self {
            name: format!("{}{}", url.origin().ascii_serialization(), url.path()).into(),
            client,
            request,
            secrets,
        })
    }

    /// A text without this target's secrets, which a server may echo, and how many there were.
    pub fn without_secrets(&self, text: &str) -> (String, u64) {
        let (mut clean, mut count) = (String::with_capacity(text.len()), 0);
        let is_in_word = |character: char| character.is_ascii_alphanumeric() || character == '_';
        self.secrets.replace_all_with(text, &mut clean, |found, secret, clean| {
            let (before, after) = (&text[..found.start()], &text[found.end()..]);
            let opens_metric_name = (before.is_empty() || before.ends_with(['\n', ' '])) && after.starts_with(':');
            let is_word = !before.ends_with(is_in_word) && !after.starts_with(is_in_word) && !opens_metric_name;
            let is_secret = is_word || secret.len() >= DISTINCTIVE_LENGTH;
            clean.push_str(if is_secret { MARKER } else { secret });
            count += u64::from(is_secret);
            true
        });
        (clean, count)
    }
}

/// As typed, and decoded. A user name with no password is a token.
fn secrets_in(url: &Url) -> Vec<String> {
    let typed = url.password().filter(|password| !password.is_empty()).unwrap_or(url.username());
    let as_parameter = format!("={}", typed.replace('+', "%2B").replace('&', "%26"));
    let decoded = url::form_urlencoded::parse(as_parameter.as_bytes()).map(|(_, value)| value.into_owned());
    let parameters = url.query_pairs().filter_map(|(name, value)| {
        SECRET_PARAMETERS.iter().any(|word| name.to_lowercase().contains(word)).then(|| value.into_owned())
    });
    decoded.chain(parameters).chain([typed.to_owned()]).collect()
}

fn client_for(url: &Url) -> Result<Client> {
    // Some vLLM releases redirect `/metrics` to `/metrics/`. Another server's reply would be filed under this name.
    let origin = url.origin();
    let redirects = Policy::custom(move |attempt| {
        let may_follow = attempt.url().origin() == origin && attempt.previous().len() <= MAX_REDIRECTS;
        if may_follow { attempt.follow() } else { attempt.stop() }
    });
    let is_this_machine = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    let builder = Client::builder()
        .user_agent(concat!("benchlake/", env!("CARGO_PKG_VERSION")))
        .redirect(redirects)
        .referer(false)
        // A server may close an idle connection just as the next poll takes it.
        .pool_max_idle_per_host(0);
    Ok(if is_this_machine { builder.no_proxy() } else { builder }.build()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_holds_no_credential() {
        let target = Target::new("me:p%40ss@127.0.0.1:8000?auth=abc", None).unwrap();
        assert_eq!(target.name, "http://127.0.0.1:8000/metrics");
        assert_eq!(target.without_secrets("p@ss p%40ss abc bWU6cEBzcw=="), ([MARKER; 4].join(" "), 4));
    }

    #[test]
    fn a_short_token_leaves_metric_names_alone() {
        for token in ["token", "vllm"] {
            let target = Target::new("127.0.0.1:8000", Some(token)).unwrap();
            let line = |label: &str| format!("vllm:time_to_first_token_seconds_sum{{key=\"{label}\"}} 1");
            assert_eq!(target.without_secrets(&line(token)).0, line(MARKER));
        }
    }
}
