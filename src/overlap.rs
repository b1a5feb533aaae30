//! Work is shared out file by file. These let a single huge file use a second core too.

use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;

/// How far one side may run ahead of the other.
const QUEUED: usize = 8;
/// Most readers stop before this many items.
const WORTH_A_THREAD_AFTER: usize = 8;

static OCCUPIED: AtomicUsize = AtomicUsize::new(0);

/// Runs a task or a step, and counts its core as taken meanwhile.
pub fn occupying_a_core<T>(work: impl FnOnce() -> T) -> T {
    OCCUPIED.fetch_add(1, Ordering::Relaxed);
    let result = work();
    OCCUPIED.fetch_sub(1, Ordering::Relaxed);
    result
}

/// Handing data to another thread costs time and memory, and pays only if that thread has a core.
pub fn has_idle_core() -> bool {
    OCCUPIED.load(Ordering::Relaxed).max(1) < rayon::current_num_threads()
}

/// The same items, made on another thread from the moment that a core is idle.
pub fn read_ahead<T: Send + 'static>(
    items: impl Iterator<Item = T> + Send + 'static,
) -> impl Iterator<Item = T> + Send {
    ReadAhead::Here { items, made: 0 }
}

enum ReadAhead<I: Iterator> {
    Here { items: I, made: usize },
    OnThread { made: Receiver<I::Item>, maker: JoinHandle<()> },
    Ended,
}

impl<I: Iterator<Item: Send + 'static> + Send + 'static> ReadAhead<I> {
    fn move_to_thread(&mut self) {
        let Self::Here { items, .. } = std::mem::replace(self, Self::Ended) else { return };
        let (sender, made) = sync_channel(QUEUED);
        let maker = std::thread::spawn(move || {
            for item in items {
                if sender.send(item).is_err() {
                    break;
                }
            }
        });
        *self = Self::OnThread { made, maker };
    }

    /// A maker that died must not pass for the end of the items.
    fn end(&mut self) {
        if let Self::OnThread { maker, .. } = std::mem::replace(self, Self::Ended)
            && let Err(panic) = maker.join()
        {
            std::panic::resume_unwind(panic);
        }
    }
}

impl<I: Iterator<Item: Send + 'static> + Send + 'static> Iterator for ReadAhead<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        match self {
            Self::Here { made, .. } if *made >= WORTH_A_THREAD_AFTER && has_idle_core() => {
                self.move_to_thread();
                self.next()
            }
            Self::Here { items, made } => {
                *made += 1;
                items.next()
            }
            Self::OnThread { made, .. } => {
                let item = made.recv().ok();
                if item.is_none() {
                    self.end();
                }
                item
            }
            Self::Ended => None,
        }
    }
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
