//! Bytes as they were saved, to UTF-8 text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::text::FIXED_SPACES;

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";

#[derive(Clone, Copy, PartialEq)]
pub enum Bom {
    /// So that a UTF-8 file passes byte for byte.
    Keep,
    Strip,
}

/// Decompresses gzip and zstd, and transcodes UTF-16. Bytes that are not valid UTF-8 pass unchanged.
pub fn decoded<'a>(input: impl Read + 'a, bom: Bom) -> io::Result<impl Read + 'a> {
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(bom == Bom::Strip).build(decompressed(input)?))
}

/// Undoes gzip and zstd. Other bytes pass unchanged.
pub fn decompressed<'a>(input: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut input = BufReader::new(input);
    let head = input.fill_buf()?;
    Ok(if head.starts_with(GZIP_MAGIC) {
        Box::new(flate2::bufread::MultiGzDecoder::new(input))
    } else if head.starts_with(ZSTD_MAGIC) {
        Box::new(zstd::Decoder::with_buffer(input)?)
    } else {
        Box::new(input)
    })
}

/// All of a file that someone typed or exported, with plain spaces.
pub fn typed_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    decoded(File::open(path)?, Bom::Strip)?.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).replace(FIXED_SPACES, " "))
}
