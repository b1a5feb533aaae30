//! What sort of file something is, short of its format: whether it can be data at all, and what to call it if skipped.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::json::{has_text, starts_like_json};
use crate::table::text_enum;
use crate::text::{count, number};

/// So much of a file's start shows whether it is text.
pub const SNIFFED_BYTES: usize = 8 << 10;

const SHELL: &str = "bash sbatch sh zsh";
const CODE: &str = "bat c cc cjs cpp cs css cu cuh diff go h hpp j2 java jinja jl js jsx kt lua mjs patch \
    php pl ps1 pxd py pyc pyi pyx rb rs scala sql swift tf ts tsx vue";
const CODE_NAMES: &str = "dockerfile justfile makefile";
const MARKDOWN: &str = "markdown md mdx qmd";
const NOTEBOOKS: &str = "ipynb";
const PROSE: &str = "adoc doc docx epub htm html odp odt pdf ppt pptx rst rtf tex";
const PROSE_NAMES: &str = "authors changelog copying license notice readme";
const IMAGES: &str = "bmp eps gif ico jpeg jpg mov mp4 png svg tif tiff webp";
const SETTINGS: &str = "cfg conf env gitattributes gitignore ini lock toml xml yaml yml";
const SPREADSHEETS: &str = "numbers ods xls xlsb xlsm xlsx";
const COLUMNAR: &str = "arrow feather orc parquet";
const OTHER_ARCHIVES: &str = "7z bz2 lz4 rar tbz2 txz xz";
/// Packages, arrays and checkpoints that are zip or tar files inside.
const PACKAGES: &str = "aar apk bin ckpt egg jar keras mar nemo npz pt pt2 pth vsix war whl";

text_enum! {
    /// The manifest counts skipped files by these names.
    #[derive(Serialize, Deserialize)]
    pub enum FileKind {
        /// Text that looks like a result, in a form that is not read.
        UnreadResult = "unread_result",
        Spreadsheet = "spreadsheet",
        Columnar = "columnar",
        OtherArchive = "other_archive",
        Table = "table",
        Json = "json",
        Text = "text",
        Settings = "settings",
        Code = "code",
        Prose = "prose",
        Image = "image",
        #[default]
        Binary = "binary",
        MacMetadata = "mac_metadata",
        Link = "link",
        Empty = "empty",
    }
}

impl FileKind {
    /// `head` is the start of the file, decoded.
    pub fn of(path: &str, head: &[u8]) -> Self {
        let name = FileName::of(path);
        if path.rsplit('/').next().is_some_and(|name| name.starts_with("._") || name == ".DS_Store") {
            return Self::MacMetadata;
        }
        let is_bare_script = name.extension().is_none() && head.starts_with(b"#!");
        if name.ends_in(CODE) || name.ends_in(SHELL) || name.is(CODE_NAMES) || is_bare_script {
            return Self::Code;
        }
        let by_extension = [
            (MARKDOWN, Self::Prose),
            (NOTEBOOKS, Self::Prose),
            (PROSE, Self::Prose),
            (IMAGES, Self::Image),
            (SETTINGS, Self::Settings),
            (SPREADSHEETS, Self::Spreadsheet),
            (COLUMNAR, Self::Columnar),
            (OTHER_ARCHIVES, Self::OtherArchive),
        ];
        match by_extension.into_iter().find(|(extensions, _)| name.ends_in(extensions)) {
            _ if head.trim_ascii().is_empty() => Self::Empty,
            Some((_, kind)) => kind,
            None if is_binary(head) => Self::Binary,
            None if name.is(PROSE_NAMES) => Self::Prose,
            None if name.ends_in("csv tsv") => Self::Table,
            None if name.ends_in("json jsonl ndjson") || starts_like_json(head) => Self::Json,
            None => Self::Text,
        }
    }

    /// Whether a reader of the report should know that such a file is in none of its figures.
    pub fn may_hold_results(self) -> bool {
        matches!(self, Self::UnreadResult | Self::Spreadsheet | Self::Columnar | Self::OtherArchive)
    }

    /// For one, and for several.
    fn nouns(self) -> [&'static str; 2] {
        match self {
            Self::UnreadResult => ["file that looks like a result", "files that look like results"],
            Self::Spreadsheet => ["spreadsheet", "spreadsheets"],
            Self::Columnar => ["Parquet or Arrow file", "Parquet or Arrow files"],
            Self::OtherArchive => ["archive of a kind that is not opened", "archives of a kind that is not opened"],
            Self::Table => ["CSV or TSV file", "CSV or TSV files"],
            Self::Json => ["JSON file", "JSON files"],
            Self::Text => ["text file", "text files"],
            Self::Settings => ["settings file", "settings files"],
            Self::Code => ["script or source file", "scripts or source files"],
            Self::Prose => ["document", "documents"],
            Self::Image => ["image", "images"],
            Self::Binary => ["binary file", "binary files"],
            Self::MacMetadata => ["macOS metadata file", "macOS metadata files"],
            Self::Link => ["link in an archive", "links in archives"],
            Self::Empty => ["empty file", "empty files"],
        }
    }
}

/// How many files there are of each [`FileKind`], by its name.
pub type KindCounts = BTreeMap<String, u64>;

/// "1 spreadsheet, 12 images": what may hold results comes first.
pub fn in_words(counts: &KindCounts) -> String {
    let by_kind = counts.iter().map(|(name, &how_many)| (FileKind::named(name).unwrap_or_default(), how_many));
    let phrase = |(kind, how_many): (FileKind, u64)| {
        format!("{} {}", number(how_many as f64), kind.nouns()[usize::from(how_many != 1)])
    };
    by_kind.sorted().map(phrase).join(", ")
}

/// "13 files of no known format (1 spreadsheet, 12 images)". `None` for none.
pub fn in_total(counts: &KindCounts) -> Option<String> {
    let total = counts.values().copied().reduce(u64::saturating_add)?;
    Some(format!("{} of no known format ({})", count(total, "file"), in_words(counts)))
}

#[derive(Clone, Copy, PartialEq)]
pub enum ArchiveKind {
    Tar,
    Zip,
}

impl ArchiveKind {
    /// `head` is the start of the file, decompressed.
    pub fn of(head: &[u8]) -> Option<Self> {
        if head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06") {
            Some(Self::Zip)
        } else if head.get(257..263).is_some_and(|magic| magic == b"ustar\0" || (magic == b"ustar " && is_binary(head)))
        {
            Some(Self::Tar)
        } else {
            None
        }
    }

    /// An archive, but not an Office file, a package or a checkpoint, which only their names tell from other archives.
    pub fn is_to_open(path: &str, head: &[u8]) -> bool {
        let is_named = |extensions| FileName::of(path).ends_in(extensions);
        Self::of(head).is_some() && ![PROSE, SPREADSHEETS, PACKAGES].into_iter().any(is_named)
    }
}

/// `study` for `study.tar.gz`. Any other name stays as it is.
pub fn without_archive_extension(name: &str) -> &str {
    const EXTENSIONS: [&str; 7] = [".zip", ".tar", ".tar.gz", ".tgz", ".tar.zst", ".tar.zstd", ".tzst"];
    let lower = name.to_ascii_lowercase();
    let stem = EXTENSIONS.iter().find_map(|extension| lower.strip_suffix(extension));
    stem.map_or(name, |stem| &name[..stem.len()])
}

pub fn is_binary(head: &[u8]) -> bool {
    head[..head.len().min(SNIFFED_BYTES)].contains(&0)
}

/// A program, weights or the like. A log with a hole of zeros, as a crash or a rotation leaves, is still text.
pub fn holds_no_text(head: &[u8]) -> bool {
    let is_odd = |byte: &&u8| byte.is_ascii_control() && !b"\x08\t\n\r\x1b".contains(byte);
    let not_zero = || head.iter().take(SNIFFED_BYTES).filter(|byte| **byte != 0);
    is_binary(head) && 20 * not_zero().filter(is_odd).count() > not_zero().count()
}

/// A notebook, a shell script, or a page with code blocks: people paste results into these, among other text.
pub fn is_quoting(path: &str, head: &[u8]) -> bool {
    let name = FileName::of(path);
    name.ends_in(NOTEBOOKS) || name.ends_in(SHELL) || (name.ends_in(MARKDOWN) && has_text(head, "```"))
}

/// In lower case, and without the extension that compression added.
struct FileName(String);

impl FileName {
    fn of(path: &str) -> Self {
        let name = path.rsplit('/').next().unwrap_or_default().to_lowercase();
        Self(name.trim_end_matches(".gz").trim_end_matches(".zst").to_owned())
    }

    fn extension(&self) -> Option<&str> {
        self.0.rsplit_once('.').map(|(_, extension)| extension)
    }

    fn ends_in(&self, extensions: &str) -> bool {
        self.extension().is_some_and(|own| extensions.split(' ').contains(&own))
    }

    fn is(&self, names: &str) -> bool {
        names.split(' ').contains(&self.0.trim_end_matches(".txt"))
    }
}
