//! Damaged input for the parsers' tests.

/// Copies of a sample, cut and with bytes changed.
pub fn mutated(sample: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    const ODD_BYTES: &[u8] = b"{}[]\"\\#=,:\n -9e\xff\xc3";
    let mut rng = fastrand::Rng::with_seed(4);
    (0..1000).map(move |_| {
        let mut bytes = sample.to_vec();
        for _ in 0..rng.usize(..4) {
            bytes[rng.usize(..sample.len())] = ODD_BYTES[rng.usize(..ODD_BYTES.len())];
        }
        bytes.truncate(rng.usize(..2 * sample.len()));
        bytes
    })
}
