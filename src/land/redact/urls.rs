//! `user:password`, in a URL and after curl's `-u`.

use super::extent::Extent;
use super::stream::{Replacement, Site};
use super::syntax::{Quote, character, count, head, is_among, is_url_safe, tail, white_space};
use super::{marker, prefixed, values};

const KIND: &str = "password";
const LONGEST_AUTHORITY: usize = 4096;

/// `at` is the colon after a URL's scheme.
pub fn userinfo(site: &Site, at: usize, found: &mut Vec<Replacement>) {
    let slash = |at: usize| character(site.after(at)).filter(|&(byte, _)| byte == b'/').map(|(_, length)| at + length);
    let Some(start) = slash(at + 1).and_then(slash) else { return };
    let authority = authority(head(site.after(start), LONGEST_AUTHORITY));
    let is_web = site.before(at).ends_with(b"http") || site.before(at).ends_with(b"https");
    let last_at_sign = authority.iter().rposition(|&byte| byte == b'@');
    let host = &authority[last_at_sign.map_or(0, |position| position + 1)..];
    let is_cut = site.is_cut_at(start + authority.len()) && !is_host(host) && !holds_marker(host);
    let userinfo = match last_at_sign {
        Some(position) => &authority[..position],
        None if is_cut => authority,
        None => return,
    };

    let user = &userinfo[..user_length(userinfo)];
    let password = userinfo.get(user.len() + 1..);
    let may_become_token = is_cut && user.len() == authority.len() && !values::stands_in(user);
    if is_web && (is_token(user) || may_become_token) {
        let extent = if is_cut { Extent::Remainder } else { Extent::Exactly(user.len()) };
        found.push(Replacement::new(start, extent, prefixed::kind_of(user).unwrap_or("token")));
    }
    if let Some(password) = password.filter(|password| !values::stands_in(password)) {
        let extent = if is_cut { Extent::Remainder } else { Extent::Exactly(password.len()) };
        found.push(Replacement::new(start + user.len() + 1, extent, prefixed::kind_of(password).unwrap_or(KIND)));
    }
}

/// A comma or semicolon is in a password if no host came before it, and otherwise ends a cell.
fn authority(bytes: &[u8]) -> &[u8] {
    let longest = &bytes[..count(bytes, |byte| byte > b' ' && !b"/?#\"'`\\<>|".contains(&byte))];
    let cell_end = |from: usize| from + count(&longest[from..], |byte| !matches!(byte, b',' | b';'));
    let first = &longest[..cell_end(0)];
    if !first.contains(&b':') || first.contains(&b'@') || is_host(first) {
        return first;
    }
    &longest[..cell_end(count(longest, |byte| byte != b'@'))]
}

/// Up to the first colon that is not a marker's.
fn user_length(userinfo: &[u8]) -> usize {
    let mut length = 0;
    while userinfo.get(length).is_some_and(|&byte| byte != b':') {
        length += marker::leading(&userinfo[length..]).unwrap_or(1);
    }
    length
}

fn holds_marker(text: &[u8]) -> bool {
    memchr::memmem::find(text, marker::OPENING.as_bytes()).is_some()
}

fn is_token(user: &[u8]) -> bool {
    let is_mixed = user.iter().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
    user.len() >= 16 && is_mixed && user.iter().all(|&byte| is_url_safe(byte))
}

/// Whether a complete file could end with this host and port.
fn is_host(text: &[u8]) -> bool {
    let text = text.strip_suffix(b")").or(text.strip_suffix(b".")).unwrap_or(text);
    let (name, port) = text.split_at(count(text, |byte| byte != b':'));
    let is_known = name.contains(&b'.') || name == b"localhost";
    match port {
        _ if text.starts_with(b"[") => true,
        [] => is_known,
        [_, digits @ ..] => {
            let is_port = (1..=5).contains(&digits.len()) && digits.iter().all(u8::is_ascii_digit);
            is_port && (is_known || digits.len() >= 4 || is_among(digits, "80 443"))
        }
    }
}

/// `at` is a `-u`, on its own or in `--user` or `--proxy-user`.
pub fn curl_user(site: &Site, at: usize) -> Option<Replacement> {
    let is_long = site.after(at).starts_with(b"-user");
    let is_flag = match site.before(at) {
        before if is_long => before.ends_with(b"-") || before.ends_with(b"--proxy"),
        before => matches!(before, [.., b' ' | b'"' | b'\'']),
    };
    if !is_flag {
        return None;
    }
    let mut start = at + if is_long { "-user".len() } else { "-u".len() };
    let flag_quote = Quote::closing(site.after(start));
    start += flag_quote.map_or(0, Quote::width);
    start += usize::from(matches!(site.after(start), [b',' | b'=', ..]));
    start += white_space(site.after(start));
    let quote = Quote::opening(site.after(start), flag_quote);
    start += quote.map_or(0, Quote::width);

    let user = count(head(site.after(start), 256), |byte| is_url_safe(byte) || b".@+${}".contains(&byte));
    if !site.after(start + user).starts_with(b":") || !is_in_curl_command(&site.bytes[site.floor..at]) {
        return None;
    }
    let extent = quote.map_or(Extent::Word, Extent::Quoted);
    let password = site.value(start + user + 1, extent);
    let is_secret = !values::stands_in(password) && !password.starts_with(b"${");
    if password.is_empty() && !site.is_cut_at(start + user + 1) && is_token(&site.after(start)[..user]) {
        return Some(Replacement::new(start, Extent::Exactly(user), "token"));
    }
    is_secret.then(|| Replacement::new(start + user + 1, extent, KIND))
}

/// Other programs take `-u` too, as in `docker run -u 1000:1000`.
fn is_in_curl_command(before: &[u8]) -> bool {
    let is_continued =
        |line_end: usize| matches!(tail(&before[..line_end], 2), [.., b'\\' | b','] | [b'\\' | b',', b'\r']);
    let start = memchr::memrchr_iter(b'\n', before).take(64).find(|&line_end| !is_continued(line_end)).unwrap_or(0);
    memchr::memmem::find(&before[start..], b"curl").is_some()
}
