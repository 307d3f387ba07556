//! A model that replays text, for testing the code around a model.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use futures::StreamExt;

use crate::parse::Parser;
use crate::{Error, Event, EventStream, Finish, Location, Model, Request};

/// Gives prepared replies in turn. Each is raw model output, and is parsed like any other.
#[derive(Debug, Default)]
pub struct Scripted {
    state: Mutex<(VecDeque<String>, Vec<Request>)>,
    location: Location,
}

impl Scripted {
    /// A model that gives these replies, and then fails.
    pub fn new(replies: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let replies = replies.into_iter().map(Into::into).collect();
        Self { state: Mutex::new((replies, Vec::new())), location: Location::default() }
    }

    /// Sets where it claims to run: elsewhere by default.
    #[must_use]
    pub fn located(self, location: Location) -> Self {
        Self { location, ..self }
    }

    /// The requests that it has received.
    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner).1.clone()
    }

    fn events(&self, request: Request) -> Result<Vec<Event>, Error> {
        let request = request.checked()?;
        let mut parser = Parser::new(&request.callable());
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.1.push(request);
        let text = state.0.pop_front().ok_or_else(|| Error::Inference("the script has no more replies".into()))?;
        let mut events: Vec<_> = text.split_inclusive(' ').flat_map(|word| parser.push(word)).collect();
        let (last, reply) = parser.finish(Finish::Stop, Vec::new());
        events.extend(last.into_iter().chain([Event::Done(reply)]));
        Ok(events)
    }
}

impl Model for Scripted {
    fn location(&self) -> Location {
        self.location
    }

    fn generate(&self, request: Request) -> EventStream {
        match self.events(request) {
            Ok(events) => futures::stream::iter(events).map(Ok).boxed(),
            Err(error) => futures::stream::iter([Err(error)]).boxed(),
        }
    }
}
