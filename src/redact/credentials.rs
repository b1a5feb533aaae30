//! Hands each of the few places where a credential may be to its rule.

use std::io;

use super::found::Found;
use super::pem::PrivateKey;
use super::signals::{self, Signal};
use super::stream::{Pass, Rules, Site};
use super::{commands, named, prefixed, urls};

#[derive(Default)]
pub struct Credentials {
    signals: Vec<(usize, Signal)>,
    found: Found,
}

impl Rules for Credentials {
    fn scan(&mut self, pass: &mut Pass) -> io::Result<()> {
        signals::collect(pass.bytes, pass.from..pass.limit, &mut self.signals);
        for &(at, signal) in &self.signals {
            self.found.propose_until(at + 1, pass);
            if pass.settle(at)? == at {
                apply_rule(signal, &pass.site(at), at, &mut self.found);
            }
        }
        self.found.propose_until(pass.limit, pass);
        Ok(())
    }

    fn slide(&mut self, distance: usize) {
        self.found.slide(distance);
    }
}

fn apply_rule(signal: Signal, site: &Site, at: usize, found: &mut Found) {
    let replacements = &mut found.replacements;
    match signal {
        Signal::Name => named::after_name(site, at, found),
        Signal::VendorPrefix => replacements.extend(prefixed::token(site, at)),
        Signal::Jwt => replacements.extend(prefixed::jwt(site, at)),
        Signal::ValueField => replacements.extend(named::before_name(site, at)),
        Signal::Url => urls::credentials(site, at, replacements),
        Signal::Webhook => replacements.extend(urls::webhook(site, at)),
        Signal::Proxy => replacements.extend(urls::proxy_password(site, at)),
        Signal::UserFlag => replacements.extend(commands::curl_user(site, at)),
        Signal::Login => commands::login(site, at, replacements),
        Signal::Client => commands::client(site, at, replacements),
        Signal::Echo => replacements.extend(commands::piped_to_login(site, at)),
        Signal::Pem => found.private_keys.extend(PrivateKey::begun_at(site, at)),
    }
}
