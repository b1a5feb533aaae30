/// Declares a table and its row type at once. Doc comments become the user's documentation.
///
/// ```text
/// table! {
///     /// One row per GPU label.
///     pub struct GpuLabel in "dim_gpu_label", Whole, key(gpu_label) {
///         /// The label as it was typed.
///         gpu_label: Text,
///         /// The price of one worker.
///         price_per_hr_usd: Option<f64>,
///     }
/// }
/// ```
macro_rules! table {
    (
        $(#[doc = $doc:literal])+
        $vis:vis struct $row:ident in $name:literal, $refresh:ident, key($($key:ident),*) {
            $($(#[doc = $meaning:literal])+ $column:ident: $kind:ty,)+
        }
    ) => {
        $(#[doc = $doc])+
        #[derive(Clone, Debug, Default, PartialEq)]
        $vis struct $row {
            $($(#[doc = $meaning])+ pub $column: $kind,)+
        }

        $crate::table::view!(@read $row, { $($column)+ }, &$crate::table::Table {
            name: $name,
            doc: concat!($($doc),+),
            refresh: $crate::table::Refresh::$refresh,
            key: &[$(stringify!($key)),*],
            own_columns: &[$($crate::table::Column {
                name: stringify!($column),
                kind: <$kind as $crate::table::Cell>::TYPE,
                doc: concat!($($meaning),+),
            }),+],
        });

        impl $crate::table::Row for $row {
            fn write(&self, columns: &mut [$crate::table::ColumnBuilder]) {
                if let [$($column),+] = columns {
                    $($crate::table::Cell::write(&self.$column, $column);)+
                }
            }
        }
    };
}

/// Declares a struct of some of a table's columns. A scan for it decodes only those.
///
/// ```text
/// view! { struct Price of GpuLabel { price_per_hr_usd: Option<f64>, } }
/// ```
macro_rules! view {
    ($(#[$meta:meta])* $vis:vis struct $view:ident of $row:ty { $($column:ident: $kind:ty),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Debug)]
        $vis struct $view {
            $(pub $column: $kind,)+
        }

        // Fails to compile if the table lacks one of the columns, or gives it another type.
        const _: fn($row) -> $view = |row| $view { $($column: row.$column),+ };

        $crate::table::view!(@read $view, { $($column)+ }, <$row as $crate::table::View>::TABLE);
    };
    (@read $view:ident, { $($column:ident)+ }, $table:expr) => {
        impl $crate::table::View for $view {
            const TABLE: &'static $crate::table::Table = $table;
            const COLUMNS: &'static [&'static str] = &[$(stringify!($column)),+];

            fn read(columns: &mut [$crate::table::ColumnReader], row: usize) -> Self {
                let [$($column),+] = columns else { unreachable!("readers are made from COLUMNS") };
                Self { $($column: $crate::table::Cell::read($column, row).unwrap_or_default()),+ }
            }
        }
    };
}

pub(crate) use {table, view};
