/// Declares an enum that a text column holds by name. Its `#[default]` is what a name that it lacks is read as.
///
/// ```text
/// text_enum! {
///     pub enum Outcome { Ready = "ready", #[default] Incomplete = "incomplete", }
/// }
/// ```
macro_rules! text_enum {
    ($(#[$meta:meta])* $vis:vis enum $kind:ident { $($(#[$doc:meta])* $variant:ident = $name:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis enum $kind {
            $($(#[$doc])* $variant,)+
        }

        impl $kind {
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }

            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)+
                    _ => None,
                }
            }
        }

        impl std::fmt::Display for $kind {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.name())
            }
        }

        impl $crate::table::Cell for $kind {
            const TYPE: $crate::table::Type = $crate::table::Type::Text;

            fn write(&self, column: &mut $crate::table::ColumnBuilder) {
                $crate::table::Cell::write(&$crate::table::Text::new_static(self.name()), column);
            }

            fn read(column: &mut $crate::table::ColumnReader, row: usize) -> Option<Self> {
                Self::named(&<$crate::table::Text as $crate::table::Cell>::read(column, row)?)
            }
        }
    };
}

pub(crate) use text_enum;
