/// Declares a folder's modules, and a list of one item from each, so that a new one is a file and a line.
///
/// ```text
/// listed! {
///     STEPS: Step = STEP of [latency, capacity]
/// }
/// ```
macro_rules! listed {
    ($(#[$doc:meta])* $list:ident: $kind:ty = $item:ident of [$($file:ident),+ $(,)?]) => {
        $(pub mod $file;)+

        $(#[$doc])*
        pub const $list: &[&$kind] = &[$(&$file::$item),+];
    };
}

pub(crate) use listed;
