//! Results that harnesses print, and runs that several files hold.

mod printed;
mod reading;
mod real_files;
mod twins;
