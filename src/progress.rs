/// How long work tells the user where it is. Only the command line prints.
pub trait Progress: Sync {
    /// Begins a stage of `total` units, and ends the one before.
    fn start(&self, _stage: &str, _total: u64) {}
    fn advance(&self, _units: u64) {}
    /// Something that should be said at once.
    fn note(&self, _message: &str) {}
}

pub struct Silent;

impl Progress for Silent {}
