//! Answering several requests at once on the model's thread.
//!
//! Each request is a future that waits for the model's next batch. The weights are read from memory once for a batch,
//! so four replies cost little more than one.

use std::sync::mpsc::Receiver;
use std::task::{Context, Waker};

use super::engine::{Engine, Job};
use super::pace::Pace;

/// Runs until the jobs end.
pub(super) fn run(engine: &Engine, jobs: &Receiver<Job>, mut pace: Pace) {
    let slots = engine.slots.borrow().all.len();
    let mut running = Vec::new();
    loop {
        if running.is_empty() {
            let Ok(job) = jobs.recv() else { break };
            running.push(Box::pin(engine.answer(job)));
        }
        running.extend(jobs.try_iter().take(slots - running.len()).map(|job| Box::pin(engine.answer(job))));
        running.retain_mut(|request| request.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        if !running.is_empty() {
            let mut slots = engine.slots.borrow_mut();
            pace.run(|threads| {
                slots.context.set_threads(threads);
                slots.step();
            });
        }
    }
    let mut slots = engine.slots.borrow_mut();
    slots.idle().into_iter().for_each(|id| slots.evict(id));
}
