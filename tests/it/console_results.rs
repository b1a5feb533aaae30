//! Results that a harness printed, and runs that several files hold.
