//! The loop's rules, with a real fs-server. The model is scripted: nothing here is evidence about a model.
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod honesty;
mod host;
mod limits;
mod no_guessing;
mod overview;
mod plain_tools;
mod profile;
mod results;
mod review;
mod rig;
mod rules;
mod secrets;
mod undo;
