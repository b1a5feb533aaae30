//! The lock of a lake in a folder, which dies with its process.
//!
//! It is the `flock` of a regular file, since NFS keeps that of a folder to one host. The file is beside the tables,
//! which Git ignores and people delete at will. So the landing's folder is locked first: that keeps out this host's
//! commands whatever becomes of the file.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Once, PoisonError, Weak};

use anyhow::{Context, Result, bail, ensure};

use super::disk::if_exists;
use crate::lake::store::{Access, Lock};

/// Empty, and never deleted by benchlake.
const LOCK_FILE: &str = "_lock";

/// Shared by a lake's two stores.
pub struct FolderLock {
    landing_dir: PathBuf,
    tables_dir: PathBuf,
    path: PathBuf,
    /// For as long as this process holds the lock to write.
    claim: Mutex<Weak<Mutex<WriteClaim>>>,
}

enum WriteClaim {
    Held(File),
    /// The lake is read-only to this process, which may go on for as long as it changes nothing.
    Denied {
        cause: io::Error,
        _shared: Option<File>,
    },
}

impl FolderLock {
    pub fn new(landing_dir: PathBuf, tables_dir: PathBuf) -> Self {
        Self { landing_dir, path: tables_dir.join(LOCK_FILE), tables_dir, claim: Mutex::default() }
    }

    pub fn acquire(&self, access: Access, waiting: &dyn Fn()) -> Result<Lock> {
        let said = Once::new();
        let waiting = || said.call_once(waiting);
        let folder = self.lock_landing(access, &waiting).with_context(|| cannot_lock(&self.landing_dir))?;
        ensure!(!self.path.is_symlink(), "{}: it is a link", cannot_lock(&self.path));
        if access == Access::Read {
            let file = self.lock_file(Access::Read, &waiting).with_context(|| cannot_lock(&self.path))?;
            return Ok(Box::new((file, folder)));
        }
        let claim = Arc::new(Mutex::new(self.claim(&waiting).with_context(|| cannot_lock(&self.path))?));
        *self.claim.lock().unwrap_or_else(PoisonError::into_inner) = Arc::downgrade(&claim);
        Ok(Box::new((claim, folder)))
    }

    /// For a writer to call before it publishes or deletes. If the file was deleted meanwhile it is made again, unless
    /// a command on another host did that first.
    pub fn confirm(&self) -> Result<()> {
        let Some(claim) = self.claim.lock().unwrap_or_else(PoisonError::into_inner).upgrade() else { return Ok(()) };
        match &mut *claim.lock().unwrap_or_else(PoisonError::into_inner) {
            WriteClaim::Held(file) if self.is_in_place(file) => {}
            WriteClaim::Held(file) => *file = self.renew()?,
            WriteClaim::Denied { cause, .. } => bail!("{} to write: {cause}", cannot_lock(&self.path)),
        }
        Ok(())
    }

    fn renew(&self) -> Result<File> {
        match self.create_file().with_context(|| cannot_lock(&self.path))? {
            Some(file) if file.try_lock().is_ok() => Ok(file),
            _ => bail!(
                "the lock {} was deleted and another command took it, so this one has stopped; run it again",
                self.path.display()
            ),
        }
    }

    fn lock_landing(&self, access: Access, waiting: &dyn Fn()) -> io::Result<Option<File>> {
        if access == Access::Write {
            fs::create_dir_all(&self.landing_dir)?;
        }
        let Some(folder) = if_exists(File::open(&self.landing_dir))? else { return Ok(None) };
        flock(&folder, access, waiting)?;
        Ok(Some(folder))
    }

    fn claim(&self, waiting: &dyn Fn()) -> io::Result<WriteClaim> {
        loop {
            match self.create_file().and_then(|_| self.lock_file(Access::Write, waiting)) {
                Ok(Some(file)) => return Ok(WriteClaim::Held(file)),
                // It was deleted again.
                Ok(None) => {}
                Err(cause) if matches!(cause.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) => {
                    return Ok(WriteClaim::Denied { cause, _shared: self.lock_file(Access::Read, waiting)? });
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// `None` if it exists.
    fn create_file(&self) -> io::Result<Option<File>> {
        fs::create_dir_all(&self.tables_dir)?;
        let file = match File::create_new(&self.path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(None),
            created => created?,
        };
        // Whoever may write in the folder may lock it, whatever its first writer's umask. Some mounts have no modes.
        let mode = self.tables_dir.metadata()?.mode() & 0o666;
        file.set_permissions(Permissions::from_mode(mode)).ok();
        Ok(Some(file))
    }

    /// `None` where there is no file, and so no writer that holds it.
    fn lock_file(&self, access: Access, waiting: &dyn Fn()) -> io::Result<Option<File>> {
        loop {
            // NFS grants an exclusive lock only on a file that is open for writing.
            let opened = File::options().read(true).write(access == Access::Write).open(&self.path);
            let Some(file) = if_exists(opened)? else { return Ok(None) };
            flock(&file, access, waiting)?;
            // It may have been deleted during the wait.
            if self.is_in_place(&file) {
                return Ok(Some(file));
            }
        }
    }

    fn is_in_place(&self, file: &File) -> bool {
        match (file.metadata(), fs::metadata(&self.path)) {
            (Ok(held), Ok(named)) => (held.dev(), held.ino()) == (named.dev(), named.ino()),
            _ => false,
        }
    }
}

fn cannot_lock(path: &Path) -> String {
    format!("cannot lock {}", path.display())
}

fn flock(file: &File, access: Access, waiting: &dyn Fn()) -> io::Result<()> {
    let tried = match access {
        Access::Read => file.try_lock_shared(),
        Access::Write => file.try_lock(),
    };
    match tried {
        Ok(()) => return Ok(()),
        Err(TryLockError::Error(error)) => return Err(error),
        Err(TryLockError::WouldBlock) => waiting(),
    }
    match access {
        Access::Read => file.lock_shared(),
        Access::Write => file.lock(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lock_in(lake: &Path, landing: &str) -> FolderLock {
        FolderLock::new(lake.join(landing), lake.join("lakehouse"))
    }

    #[test]
    fn a_deleted_lock_is_taken_again_unless_another_host_has_taken_it() {
        let lake = tempfile::tempdir().unwrap();
        let ours = lock_in(lake.path(), "landing");
        let _held = ours.acquire(Access::Write, &|| panic!("it is free")).unwrap();

        fs::remove_dir_all(&ours.tables_dir).unwrap();
        ours.confirm().unwrap();
        assert!(matches!(File::open(&ours.path).unwrap().try_lock_shared(), Err(TryLockError::WouldBlock)));

        fs::remove_file(&ours.path).unwrap();
        // Another host does not see the lock of our landing's folder.
        drop(lock_in(lake.path(), "elsewhere").acquire(Access::Write, &|| panic!("it is free")).unwrap());
        assert!(ours.confirm().unwrap_err().to_string().contains("another command took it"));
    }
}
