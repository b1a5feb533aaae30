//! A URL to poll, and the secrets that go with it.

use std::net::UdpSocket;

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::{Result, anyhow, ensure};
use reqwest::header::{ACCEPT, AUTHORIZATION};
use reqwest::redirect::Policy;
use reqwest::{Client, Request};
use url::{Host, Url};

use crate::redact::Redactor;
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
    pub fn new(url: &str, token: Option<&str>, redactor: &Redactor) -> Result<Self> {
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
        let has_own_credentials = !url.username().is_empty() || url.password().is_some();
        if let Some(token) = token
            && !has_own_credentials
        {
            request = request.bearer_auth(token);
        }
        let request = request.build().map_err(|_| anyhow!("the token holds a character that a header cannot"))?;
        let mut secrets = secrets_in(&url);
        secrets.extend(token.map(str::to_owned));
        secrets.extend(sent_credential(&request));
        let spellings = secrets.iter().filter(|secret| !secret.is_empty()).flat_map(|secret| spellings_of(secret));
        let secrets = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(spellings)?;
        let mut target = Self { name: Text::default(), client, request, secrets };
        let address = format!("{}{}", url.origin().ascii_serialization(), url.path());
        target.name = target.redacted(&address, redactor).into();
        Ok(target)
    }

    /// Whether its address is one of this machine's: only such an address can be bound.
    pub fn is_on_this_machine(&self) -> bool {
        let addresses = self.request.url().socket_addrs(|| None).unwrap_or_default();
        addresses.iter().any(|address| UdpSocket::bind((address.ip(), 0)).is_ok())
    }

    /// A message or a name, without this target's secrets or any other.
    pub fn redacted(&self, text: &str, redactor: &Redactor) -> String {
        redactor.text(&self.without_secrets(text).0)
    }

    /// A text without this target's secrets, which a server may echo, and how many there were.
    pub fn without_secrets(&self, text: &str) -> (String, u64) {
        let mut clean = String::with_capacity(text.len());
        let (mut copied_to, mut count) = (0, 0);
        for found in self.secrets.find_iter(text) {
            if found.len() >= DISTINCTIVE_LENGTH || is_whole_word(&text[..found.start()], &text[found.end()..]) {
                clean.push_str(&text[copied_to..found.start()]);
                clean.push_str(MARKER);
                copied_to = found.end();
                count += 1;
            }
        }
        clean.push_str(&text[copied_to..]);
        (clean, count)
    }
}

/// Whether what stands between `before` and `after` is a word of its own, and not the start of a metric's name.
fn is_whole_word(before: &str, after: &str) -> bool {
    let is_in_word = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let opens_metric_name = (before.is_empty() || before.ends_with(['\n', ' '])) && after.starts_with(':');
    !before.ends_with(is_in_word) && !after.starts_with(is_in_word) && !opens_metric_name
}

/// The `Authorization` header after its scheme.
fn sent_credential(request: &Request) -> Option<String> {
    let (_, credential) = request.headers().get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    Some(credential.to_owned())
}

/// As it is, and as JSON or a URL would write it.
fn spellings_of(secret: &str) -> [String; 4] {
    let escaped = secret.replace('\\', r"\\").replace('"', "\\\"");
    let in_url = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    [escaped.replace('/', r"\/"), escaped, in_url, secret.to_owned()]
}

/// As typed, and decoded. A user name with no password is a token.
fn secrets_in(url: &Url) -> Vec<String> {
    let typed = match url.password() {
        None | Some("") => url.username(),
        Some(password) => password,
    };
    let as_parameter = format!("={}", typed.replace('+', "%2B").replace('&', "%26"));
    let mut secrets = vec![typed.to_owned()];
    secrets.extend(url::form_urlencoded::parse(as_parameter.as_bytes()).map(|(_, value)| value.into_owned()));
    for (name, value) in url.query_pairs() {
        if SECRET_PARAMETERS.iter().any(|word| name.to_lowercase().contains(word)) {
            secrets.push(value.into_owned());
        }
    }
    secrets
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
        let target =
            Target::new("me:p%40ss@127.0.0.1:8000?auth=abc", None, &Redactor::new(&[], false).unwrap()).unwrap();
        assert_eq!(target.name, "http://127.0.0.1:8000/metrics");
        assert_eq!(target.without_secrets("p@ss p%40ss abc bWU6cEBzcw=="), ([MARKER; 4].join(" "), 4));
    }

    #[test]
    fn a_short_token_leaves_metric_names_alone() {
        for token in ["token", "vllm"] {
            let target = Target::new("127.0.0.1:8000", Some(token), &Redactor::new(&[], false).unwrap()).unwrap();
            let line = |label: &str| format!("vllm:time_to_first_token_seconds_sum{{key=\"{label}\"}} 1");
            assert_eq!(target.without_secrets(&line(token)).0, line(MARKER));
        }
    }
}
