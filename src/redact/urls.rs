//! Secrets in an address: `user:password@host`, a token as the user, and the path of a webhook.

use super::extent::Extent;
use super::stream::{Replacement, Site};
use super::syntax::{Quote, backslashes, character, count, escape, head, is_among, is_url_safe, spaces};
use super::{marker, prefixed, shape, values};

const KIND: &str = "password";
const LONGEST_USERINFO: usize = 4096;
/// Whoever knows the rest of such an address can post to it. The paths without a host are those of Teams,
/// Discord, Mattermost, Zapier and Feishu.
const WEBHOOK_PATHS: [&str; 11] = [
    "/webhookb2/",
    "/hooks/",
    "/hook/",
    "/webhooks/",
    "/webhook/",
    "hooks.slack.com/services/",
    "hooks.slack.com/workflows/",
    "hooks.slack.com/triggers/",
    "api.telegram.org/bot",
    "events.pagerduty.com/integration/",
    "hc-ping.com/",
];
const LONGEST_WEBHOOK_START: usize = 128;
const PATH: Extent = Extent::DottedRun(|byte| is_url_safe(byte) || b"/@:%=+".contains(&byte));

/// `at` is the colon after a URL's scheme.
pub fn credentials(site: &Site, at: usize, found: &mut Vec<Replacement>) {
    let Some(start) = past_slash(site, at + 1).and_then(|next| past_slash(site, next)) else { return };
    let scheme = site.before(at);
    if scheme.ends_with(b"docker") || scheme.ends_with(b"file") {
        return;
    }
    let user = user_at(site, start);
    let user_end = start + user.len();
    let password = password_after(site, user, user_end);
    if scheme.ends_with(b"http") || scheme.ends_with(b"https") {
        let name = &user[..count(user, |byte| byte != b'@')];
        let is_followed = name.len() < user.len() || password.is_some() || site.after(user_end).starts_with(b":@");
        let is_cut = site.is_cut_at(user_end + usize::from(site.after(user_end) == b":"));
        let may_become_token = is_cut && name.iter().all(|&byte| is_url_safe(byte)) && shape::may_start_key(name);
        if (is_followed && is_token(name)) || may_become_token {
            let extent = if is_cut { Extent::Remainder } else { Extent::Exactly(name.len()) };
            found.push(Replacement::new(start, extent, prefixed::kind_of(name).unwrap_or("token")));
        }
        found.extend(webhook(site, start));
    }
    found.extend(password);
}

/// `at` is inside `proxy`, as in `HTTPS_PROXY=me:x@host` and `--proxy me:x@host`, which need no scheme.
pub fn proxy_password(site: &Site, at: usize) -> Option<Replacement> {
    let name_end = at + count(head(site.after(at), 16), is_url_safe);
    let name_quote = Quote::closing(site.after(name_end));
    let mut start = name_end + name_quote.map_or(0, Quote::width);
    start += usize::from(matches!(site.after(start), [b'=' | b':' | b',', ..]));
    start += spaces(site.after(start));
    start += Quote::opening(site.after(start), name_quote).map_or(0, Quote::width);
    if start == name_end { None } else { password_without_scheme(site, start) }
}

/// Of `me:x@host` at `start`.
pub fn password_without_scheme(site: &Site, start: usize) -> Option<Replacement> {
    let user = user_at(site, start);
    let user_end = start + user.len();
    let is_scheme = site.after(user_end).starts_with(b":") && past_slash(site, user_end + 1).is_some();
    if user.is_empty() || is_scheme {
        return None;
    }
    password_after(site, user, user_end)
}

fn past_slash(site: &Site, at: usize) -> Option<usize> {
    match character(site.after(at))? {
        (b'/', length) => Some(at + length),
        _ => None,
    }
}

/// The user or the host: up to the first colon that is not a marker's.
fn user_at<'a>(site: &Site<'a>, start: usize) -> &'a [u8] {
    let bytes = head(site.after(start), LONGEST_USERINFO);
    let mut length = 0;
    while let Some(&byte) = bytes.get(length) {
        let rest = &bytes[length..];
        // As in a Windows user's `DOMAIN\name`.
        let joins_domain = escape(rest).is_none() && rest.get(backslashes(rest)).is_some_and(u8::is_ascii_alphabetic);
        if byte <= b' ' || b":/?#\"'`<>|,;".contains(&byte) || (byte == b'\\' && !joins_domain) {
            break;
        }
        length += marker::leading(rest).unwrap_or(1);
    }
    &bytes[..length]
}

fn password_after(site: &Site, user: &[u8], user_end: usize) -> Option<Replacement> {
    let start = user_end + 1;
    let rest = head(site.after(user_end).strip_prefix(b":")?, LONGEST_USERINFO);
    let is_ipv6 = user.starts_with(b"[") && marker::leading(user).is_none();
    let after_port = after_port(rest);
    let ends_host = match after_port {
        Some([b'/' | b',' | b'?', ..]) => true,
        Some([b'#' | b'!' | b'%' | b'^' | b'&' | b'*' | b'+', ..]) | None => false,
        Some(_) => is_known_host(user),
    };
    if is_ipv6 || ends_host || marker::leading(rest).is_some() {
        return None;
    }
    // In `ssh://git@host:org/repo@v1` the colon starts a path.
    let may_be_path = user.contains(&b'@');
    let word = &rest[..word_length(rest)];
    let word = if may_be_path { &word[..count(word, |byte| byte != b'/')] } else { word };
    let is_cut = site.is_cut_at(start + word.len()) && !may_be_path && after_port.is_none();
    let (password, extent) = match last_at_sign(word) {
        Some(position) => {
            let host = &word[position + 1..];
            let may_go_on = is_cut && !host.iter().any(|byte| b"/,;'".contains(byte)) && !is_host(host);
            (&word[..position], if may_go_on { Extent::Remainder } else { Extent::Exactly(position) })
        }
        None if is_cut => (word, Extent::Remainder),
        None => return None,
    };
    if values::stands_in(password) {
        return None;
    }
    Some(Replacement::new(start, extent, prefixed::kind_of(password).unwrap_or(KIND)))
}

/// What follows a port, or a placeholder for one, that `bytes` starts with.
fn after_port(bytes: &[u8]) -> Option<&[u8]> {
    let is_in_name = |byte: u8| is_url_safe(byte) || b"${}<>".contains(&byte);
    let (word, after) = bytes.split_at(count(head(bytes, 32), is_in_name));
    let digits = count(word, |byte| byte.is_ascii_digit());
    let is_number = (1..=5).contains(&digits) && !word.get(digits).is_some_and(u8::is_ascii_alphanumeric);
    let is_placeholder = word.windows(4).any(|part| is_among(part, "port")) && !word.iter().any(u8::is_ascii_digit);
    if after.starts_with(b"@") || !(is_number || is_placeholder) {
        return None;
    }
    // A slash may be escaped.
    Some(&after[backslashes(after)..])
}

/// Up to white space, or the quote that ends the string around the address.
fn word_length(bytes: &[u8]) -> usize {
    let mut length = 0;
    while let Some((byte, width)) = character(&bytes[length..]) {
        let unescaped = &bytes[length + backslashes(&bytes[length..])..];
        let closes_string = matches!(
            unescaped,
            [b'"', ..] | [b'\'' | b'`', b',' | b':' | b')' | b']' | b'}' | b'"' | b'\\' | ..=b' ', ..]
        );
        if byte <= b' ' || closes_string {
            break;
        }
        length += width;
    }
    length
}

/// The `@` that ends a password, which may hold others.
fn last_at_sign(word: &[u8]) -> Option<usize> {
    let mut last = None;
    for position in memchr::memchr_iter(b'@', word) {
        let rest = &word[position + 1..];
        let (host, after_host) = rest.split_at(host_length(rest));
        if let Some(earlier) = last {
            let between = &word[earlier..position];
            let is_in_next_cell = between.iter().any(|byte| b",;".contains(byte));
            let is_in_path = between.contains(&b'/') && !is_host(host);
            if is_in_next_cell || is_in_path {
                break;
            }
        }
        last = Some(position);
        if is_host(host) && !matches!(after_host, [b'@' | b'#' | b'!' | b'$' | b'%' | b'^' | b'&' | b'*', ..]) {
            break;
        }
    }
    last
}

fn host_length(bytes: &[u8]) -> usize {
    count(bytes, |byte| is_url_safe(byte) || b".:[]".contains(&byte))
}

fn is_known_host(name: &[u8]) -> bool {
    name.contains(&b'.') || name == b"localhost"
}

/// Whether this is surely a host, with or without a port.
fn is_host(text: &[u8]) -> bool {
    let (name, port) = text.split_at(count(text, |byte| byte != b':'));
    text.starts_with(b"[") || is_known_host(name) || (port.len() > 2 && port[1..].iter().all(u8::is_ascii_digit))
}

pub fn is_token(user: &[u8]) -> bool {
    let is_mixed = user.iter().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
    user.len() >= 16 && is_mixed && user.iter().all(|&byte| is_url_safe(byte))
}

/// The secret part of the address whose host starts at `host_start`.
pub fn webhook(site: &Site, host_start: usize) -> Option<Replacement> {
    let mut address = Vec::new();
    let mut at = host_start;
    while !ends_with_webhook_path(&address) {
        let (byte, length) = character(site.after(at))?;
        if !(is_url_safe(byte) || b"./:".contains(&byte)) || address.len() == LONGEST_WEBHOOK_START {
            return None;
        }
        address.push(byte);
        at += length;
    }
    let path = site.value(at, PATH);
    let is_secret = shape::is_random(head(path, 256)) || site.is_cut_in_key(at, path);
    if is_secret { Some(Replacement::new(at, PATH, "webhook")) } else { None }
}

fn ends_with_webhook_path(address: &[u8]) -> bool {
    matches!(address, [.., b'/' | b't']) && WEBHOOK_PATHS.iter().any(|path| address.ends_with(path.as_bytes()))
}
