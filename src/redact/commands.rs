//! Secrets that a command takes by position or after a short flag.

use super::extent::Extent;
use super::lines::{self, line_before};
use super::names::{Demand, Meaning};
use super::stream::{Replacement, Site};
use super::syntax::{Quote, count, head, is_url_safe, is_word_boundary, past, spaces, tail, white_space};
use super::urls;
use super::values::{self, ValueReader};
use super::words::Words;

/// Their `login` takes a password after `-p`.
static REGISTRY_CLIENTS: Words =
    Words::new("docker podman buildah skopeo nerdctl helm crane oras az oc cf apptainer singularity regctl");
/// Their `login` takes a key as its argument.
static KEY_CLIENTS: Words =
    Words::new("wandb huggingface-cli hf ngc vault comet swanlab cargo modelscope baseten truss");
/// Flags whose value is no secret.
static OTHER_FLAGS: Words = Words::new("-u --user --username --host --url --entity --project --profile --registry");
const MOST_ARGUMENTS: usize = 16;
const PASSWORD: Meaning = Meaning::new("password", Demand::Anything);

/// One word of a command line, or one string of an argument array.
struct Argument<'a> {
    /// At its opening quote, if it has one.
    start: usize,
    text: &'a [u8],
    text_start: usize,
    extent: Extent,
    end: usize,
}

/// The arguments of one command.
struct Arguments<'a> {
    site: &'a Site<'a>,
    at: usize,
    /// The quote of each string, in an array.
    array_quote: Option<Quote>,
}

impl<'a> Arguments<'a> {
    /// Those after the word that ends at `end`.
    fn after(site: &'a Site<'a>, end: usize) -> Self {
        let array_quote = Quote::closing(site.after(end));
        Self { site, at: end + array_quote.map_or(0, Quote::width), array_quote }
    }

    fn secret(&self, argument: &Argument, meaning: Meaning) -> Option<Replacement> {
        let reader = ValueReader { quote: self.array_quote, ..ValueReader::unnamed(self.site, meaning) };
        let ends_at_pipe = self.site.after(argument.end).starts_with(b"|");
        let bare = if ends_at_pipe { Extent::CELL_WORD } else { Extent::Word };
        reader.read(argument.start, bare)?.replacement
    }
}

impl<'a> Iterator for Arguments<'a> {
    type Item = Argument<'a>;

    fn next(&mut self) -> Option<Argument<'a>> {
        let site = self.site;
        let start = match self.array_quote {
            Some(_) => past(site.bytes, self.at, b',')?,
            None => lines::next_word(site, self.at)?,
        };
        let quote = Quote::opening(site.after(start), self.array_quote);
        if self.array_quote.is_some() && quote != self.array_quote {
            return None;
        }
        let text_start = start + quote.map_or(0, Quote::width);
        let extent = quote.map_or(Extent::Word, Extent::Quoted);
        let text = match quote {
            Some(_) => site.value(text_start, extent),
            None => site.value(text_start, Extent::Run(|byte| byte > b' ' && !b"\"`\\;|&".contains(&byte))),
        };
        if text.is_empty() && quote.is_none() {
            return None;
        }
        self.at = text_start + text.len();
        if let Some(quote) = quote
            && quote.starts(site.after(self.at))
        {
            self.at += quote.width();
        }
        Some(Argument { start, text, text_start, extent, end: self.at })
    }
}

/// `at` is the word `login`, as in `docker login -p x`, `wandb login x` and Python's `login("x")`.
pub fn login(site: &Site, at: usize, found: &mut Vec<Replacement>) {
    let end = at + "login".len();
    if site.after(end).starts_with(b"(") {
        return found.extend(login_call(site, end + 1));
    }
    if !matches!(site.before(at), [.., b' ' | b'"' | b'\'']) {
        return;
    }
    let programs = || tail(line_before(site, at), 48).rsplit(|&byte| !is_url_safe(byte));
    let is_run_by = |clients: &Words| programs().filter(|word| !word.is_empty()).take(3).any(|word| clients.has(word));
    // Other programs take a profile or a port after `-p`.
    let password = if is_run_by(&REGISTRY_CLIENTS) { PASSWORD } else { PASSWORD.demanding(Demand::KeyLike) };
    after_short_flag(Arguments::after(site, end), b"-p", password, found);
    after_short_flag(Arguments::after(site, end), b"<<<", PASSWORD, found);
    if !is_run_by(&REGISTRY_CLIENTS) {
        let demand = if is_run_by(&KEY_CLIENTS) { Demand::PasswordLike } else { Demand::KeyLike };
        found.extend(first_operand(Arguments::after(site, end), demand));
    }
}

fn login_call(site: &Site, at: usize) -> Option<Replacement> {
    let (start, demand) = match site.after(at).strip_prefix(b"key=") {
        Some(_) => (at + "key=".len(), Demand::Anything),
        None => (at, Demand::KeyLike),
    };
    ValueReader::unnamed(site, Meaning::new("token", demand)).quoted(start)?.replacement
}

fn first_operand(mut arguments: Arguments, demand: Demand) -> Option<Replacement> {
    for _ in 0..MOST_ARGUMENTS {
        let argument = arguments.next()?;
        if OTHER_FLAGS.has(argument.text) {
            arguments.next()?;
        } else if !argument.text.starts_with(b"-") {
            return arguments.secret(&argument, Meaning::new("token", demand));
        }
    }
    None
}

/// `at` is the name of a program that takes a password after a short flag.
pub fn client(site: &Site, at: usize, found: &mut Vec<Replacement>) {
    let program = &site.after(at)[..count(head(site.after(at), 16), is_url_safe)];
    let arguments = Arguments::after(site, at + program.len());
    match program {
        b"sshpass" => after_short_flag(arguments, b"-p", PASSWORD.demanding(Demand::NoNumber), found),
        b"curl" => curl_flags(arguments, found),
        b"redis-cli" => after_short_flag(arguments, b"-a", PASSWORD, found),
        // After `-p` and a space stands the database, and `docker run --name mysql -p` takes a port.
        b"mysql" | b"mysqldump" | b"mysqladmin" => {
            let mut arguments = arguments.take(MOST_ARGUMENTS);
            if let Some(argument) = arguments.find(|argument| argument.text.starts_with(b"-p")) {
                found.extend(attached(site, &argument, "-p".len(), PASSWORD.demanding(Demand::NoNumber)));
            }
        }
        _ => {}
    }
}

/// `-x me:x@proxy`, `-U me:x`, and a `-u` that is joined to other flags, as in `-sSu me:x`.
fn curl_flags(arguments: Arguments, found: &mut Vec<Replacement>) {
    let site = arguments.site;
    let mut flag: &[u8] = b"";
    for argument in arguments.take(MOST_ARGUMENTS) {
        match flag {
            b"-x" => found.extend(urls::password_without_scheme(site, argument.text_start)),
            b"-U" | [b'-', b'a'..=b'z' | b'A'..=b'Z', .., b'u'] => {
                let colon = memchr::memchr(b':', argument.text);
                found.extend(colon.and_then(|colon| attached(site, &argument, colon + 1, PASSWORD)));
            }
            _ => {}
        }
        flag = argument.text;
    }
}

fn after_short_flag(mut arguments: Arguments, flag: &[u8], meaning: Meaning, found: &mut Vec<Replacement>) {
    let Some(argument) = arguments.by_ref().take(MOST_ARGUMENTS).find(|argument| argument.text.starts_with(flag))
    else {
        return;
    };
    if argument.text != flag {
        // `-path=x` is another flag, and `-p=x` is this one.
        let value = &argument.text[flag.len()..];
        let meaning = if value.starts_with(b"=") { meaning } else { meaning.demanding(Demand::PasswordLike) };
        found.extend(attached(arguments.site, &argument, flag.len() + usize::from(value.starts_with(b"=")), meaning));
    } else if let Some(value) = arguments.next()
        && !value.text.starts_with(b"-")
    {
        found.extend(arguments.secret(&value, meaning));
    }
}

/// The value that starts `offset` bytes into an argument.
fn attached(site: &Site, argument: &Argument, offset: usize, meaning: Meaning) -> Option<Replacement> {
    let reader = ValueReader::unnamed(site, meaning);
    match argument.extent {
        Extent::Word => reader.read(argument.text_start + offset, Extent::Word)?.replacement,
        extent => reader.whole(argument.text_start + offset, extent).replacement,
    }
}

/// `at` is `echo` or `printf`, as in `echo x | docker login --password-stdin`.
pub fn piped_to_login(site: &Site, at: usize) -> Option<Replacement> {
    if !is_word_boundary(site.before(at)) {
        return None;
    }
    let mut arguments = Arguments::after(site, at + count(site.after(at), |byte| byte != b' '));
    let is_option = |argument: &Argument| matches!(argument.text, [b'-' | b'%', ..]);
    let argument = arguments.by_ref().take(3).find(|argument| !is_option(argument))?;
    let pipe = argument.end + spaces(site.after(argument.end));
    let piped_to = head(site.after(pipe).strip_prefix(b"|")?, 48);
    memchr::memmem::find(&piped_to[..count(piped_to, |byte| byte >= b' ' && byte != b'\\')], b" login")?;
    arguments.secret(&argument, PASSWORD)
}

/// A `-u` follows `signal`, on its own or in `--user` or `--proxy-user`.
pub fn curl_user(site: &Site, signal: usize) -> Option<Replacement> {
    let at = signal + 1;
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
    if password.is_empty() && !site.is_cut_at(start + user + 1) && urls::is_token(&site.after(start)[..user]) {
        return Some(Replacement::new(start, Extent::Exactly(user), "token"));
    }
    if values::stands_in(password) || password.starts_with(b"${") {
        return None;
    }
    Some(Replacement::new(start + user + 1, extent, PASSWORD.kind))
}

/// Other programs take `-u` too, as in `docker run -u 1000:1000`.
fn is_in_curl_command(before: &[u8]) -> bool {
    let is_continued =
        |line_end: usize| matches!(tail(&before[..line_end], 2), [.., b'\\' | b','] | [b'\\' | b',', b'\r']);
    let start = memchr::memrchr_iter(b'\n', before).take(64).find(|&line_end| !is_continued(line_end)).unwrap_or(0);
    memchr::memmem::find(&before[start..], b"curl").is_some()
}
