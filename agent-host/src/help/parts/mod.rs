//! Whole jobs for a small model. It is poor at plans and loops, and good at one small question.
//!
//! So it first says only what kinds of work a request has (`split.rs`), and then on which files (`scope.rs`). Code then takes each part
//! through the tools (`job.rs`), and asks the model for one piece at a time: a query, a rule for names, a sentence. Each
//! question has worked examples (`help/questions`). What fits no kind goes to the usual loop.

mod called;
mod collecting;
mod destination;
mod doubt;
mod filters;
mod functions;
mod grammar;
mod job;
mod keys;
mod lines;
mod making;
mod names;
mod picking;
mod querying;
mod reading;
mod request;
mod rule;
mod sample;
mod schema;
mod scope;
mod selection;
mod split;
mod telling;
mod tidying;
mod updating;
mod versions;
mod voting;

pub(crate) use job::{Ended, Job};
pub(crate) use names::base_name;
pub(crate) use request::Request;
pub(crate) use split::{Part, questions_in, split};

use crate::agent::setup::RunContext;
use crate::help::questions::Topic;
use crate::tools::catalog::Catalog;
use crate::tools::files::FOR_EACH_FILE;

/// Whether a request that is about files alone can be split.
pub(crate) fn suits(cx: &RunContext, catalog: &Catalog) -> bool {
    cx.profile.gets_parts && catalog.listers().count() == 1 && catalog.is_for_files(FOR_EACH_FILE)
}

/// A request that begins as every first question does, for reading ahead.
pub(crate) fn opening(cx: &RunContext) -> llm_backend::Request {
    Topic::Plan.request(cx, "", "?")
}
