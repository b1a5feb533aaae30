//! Work is shared out file by file. These let a single huge file use a second core too.

use std::io::{self, Write};
use std::sync::mpsc::{SyncSender, sync_channel};

/// How far one side may run ahead of the other.
const QUEUED: usize = 4;

pub fn has_second_core() -> bool {
    rayon::current_num_threads() > 1
}

/// The same items, made on another thread.
pub fn read_ahead<T: Send + 'static>(
    items: impl Iterator<Item = T> + Send + 'static,
) -> impl Iterator<Item = T> + Send {
    let (sender, receiver) = sync_channel(QUEUED);
    let mut maker = Some(std::thread::spawn(move || items.map(|item| sender.send(item)).all(|sent| sent.is_ok())));
    std::iter::from_fn(move || {
        let item = receiver.recv().ok();
        // A maker that died must not pass for the end of the items.
        if let Some(Err(panic)) = maker.take_if(|_| item.is_none()).map(|maker| maker.join()) {
            std::panic::resume_unwind(panic);
        }
        item
    })
}

/// Runs `produce` with a writer whose bytes another thread passes on to `output`.
pub fn write_behind<T>(
    output: &mut (impl Write + Send),
    produce: impl FnOnce(&mut dyn Write) -> io::Result<T>,
) -> io::Result<T> {
    let (sender, receiver) = sync_channel::<Vec<u8>>(QUEUED);
    std::thread::scope(|scope| {
        let writer = scope.spawn(move || receiver.iter().try_for_each(|block| output.write_all(&block)));
        let produced = produce(&mut Blocks(sender));
        // The writer's error comes first: it is the cause of the other's.
        writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(produced)
    })
}

struct Blocks(SyncSender<Vec<u8>>);

impl Write for Blocks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(bytes.to_vec()).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_and_bytes_keep_their_order() {
        assert!(read_ahead(0..1000).eq(0..1000));
        let mut written = Vec::new();
        write_behind(&mut written, |output| (0..=255).try_for_each(|byte| output.write_all(&[byte]))).unwrap();
        assert!(written.into_iter().eq(0..=255));
    }

    #[test]
    fn a_failed_write_is_reported() {
        let mut room_for_two = &mut [0_u8; 2][..];
        let error = write_behind(&mut room_for_two, |output| output.write_all(b"abc")).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::WriteZero);
    }
}
