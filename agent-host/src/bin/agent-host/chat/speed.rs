//! How fast the model replies.

use std::time::{Duration, Instant};

use agent_host::Event;
use parking_lot::Mutex;

/// Times the model's replies.
#[derive(Default)]
pub struct Speed(Mutex<Times>);

#[derive(Default)]
struct Times {
    asked: Option<Instant>,
    first_word: Option<Instant>,
    last: Option<(Duration, f64)>,
}

impl Speed {
    /// Of the last reply with any text: the wait for that, and the tokens a second from then on.
    pub fn last(&self) -> Option<(Duration, f64)> {
        self.0.lock().last
    }

    pub fn note(&self, event: Event) -> Event {
        let times = &mut *self.0.lock();
        match &event {
            Event::Asking { .. } => *times = Times { asked: Some(Instant::now()), first_word: None, last: times.last },
            Event::Text(_) | Event::Reasoning(_) => drop(times.first_word.get_or_insert_with(Instant::now)),
            Event::Used(usage) => {
                if let (Some(asked), Some(first)) = (times.asked.take(), times.first_word) {
                    let seconds = first.elapsed().as_secs_f64().max(1e-3);
                    times.last = Some((first - asked, usage.completion_tokens.saturating_sub(1) as f64 / seconds));
                }
            }
            _ => {}
        }
        event
    }
}
