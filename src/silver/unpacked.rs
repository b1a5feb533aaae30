//! An archive beside its unpacked folder. Equal bytes settle that for most files, but a scrape or a folder's settings
//! may equal another by chance, and are told apart by their paths, which an archive changes.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::formats::kind::without_archive_extension;
use crate::land::Entry;

/// Of files that are each given with an index: the index of each member that is a copy, and that of its original.
pub fn copies_in_archives(files: &[(usize, &Entry)]) -> Vec<(usize, usize)> {
    let mut originals = Originals::default();
    let mut archives: BTreeMap<&str, Vec<(usize, &Entry)>> = BTreeMap::new();
    let mut plain = Vec::new();
    for &(index, entry) in files {
        match entry.split_at_archive() {
            Some((archive, _)) => archives.entry(archive).or_default().push((index, entry)),
            None => plain.push((index, entry)),
        }
    }
    if archives.is_empty() {
        return Vec::new();
    }
    originals.add(&plain);
    let mut copies = Vec::new();
    for mut members in archives.into_values() {
        let is_a_copy = originals.hold_most_of(&members);
        members.retain(|&(index, member)| {
            let namesake = || originals.by_name.get(&(member.sha256_landed.as_str(), member.file_name())).copied();
            let original = originals.unpacked_from(member).or_else(|| namesake().filter(|_| is_a_copy));
            copies.extend(original.map(|original| (index, original)));
            original.is_none()
        });
        originals.add(&members);
    }
    copies
}

/// The files outside any archive, and then the members of the archives so far.
#[derive(Default)]
struct Originals<'a> {
    contents: HashSet<&'a str>,
    /// By sha256 and file name.
    by_name: HashMap<(&'a str, &'a str), usize>,
    /// By sha256 and landed path.
    by_path: HashMap<(&'a str, String), usize>,
}

impl<'a> Originals<'a> {
    fn add(&mut self, files: &[(usize, &'a Entry)]) {
        for &(index, entry) in files {
            self.contents.insert(&entry.sha256_landed);
            self.by_name.entry((&entry.sha256_landed, entry.file_name())).or_insert(index);
            self.by_path.insert((&entry.sha256_landed, entry.landed_relpath.to_string()), index);
        }
    }

    /// So the archive was unpacked somewhere, under whatever name.
    fn hold_most_of(&self, members: &[(usize, &Entry)]) -> bool {
        let contents: HashSet<&str> = members.iter().map(|(_, member)| member.sha256_landed.as_str()).collect();
        2 * contents.iter().filter(|content| self.contents.contains(**content)).count() > contents.len()
    }

    /// The same bytes where unpacking puts them: beside the archive, or in a folder of its name.
    fn unpacked_from(&self, member: &'a Entry) -> Option<usize> {
        let (archive, inside) = member.split_at_archive()?;
        let (beside, _) = archive.rsplit_once('/')?;
        [beside, without_archive_extension(archive)].iter().find_map(|folder| {
            self.by_path.get(&(member.sha256_landed.as_str(), format!("{folder}/{inside}"))).copied()
        })
    }
}
