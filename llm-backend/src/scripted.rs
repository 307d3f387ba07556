//! A model that replays text, for testing the code around a model.

use parking_lot::Mutex;
use std::collections::VecDeque;

use futures::StreamExt;

use crate::parse::Parser;
use crate::{Error, Event, EventStream, Finish, Location, Model, Request};

/// Gives prepared replies in turn. Each is raw model output, and is parsed like any other.
#[derive(Debug, Default)]
pub struct Scripted {
    replies: Mutex<VecDeque<String>>,
    requests: Mutex<Vec<Request>>,
    location: Location,
    context_size: Option<usize>,
    parameters: Option<u64>,
}

impl Scripted {
    /// A model that gives these replies, and then fails.
    pub fn new(replies: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let replies = replies.into_iter().map(Into::into).collect();
        Self { replies: Mutex::new(replies), ..Self::default() }
    }

    /// Sets where it claims to run: elsewhere by default.
    #[must_use]
    pub fn located(self, location: Location) -> Self {
        Self { location, ..self }
    }

    /// Sets the context size that it claims: none by default.
    #[must_use]
    pub fn with_context(self, tokens: usize) -> Self {
        Self { context_size: Some(tokens), ..self }
    }

    /// Sets how many parameters it claims: none by default.
    #[must_use]
    pub fn with_parameters(self, count: u64) -> Self {
        Self { parameters: Some(count), ..self }
    }

    /// The requests that it has received.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().clone()
    }

    fn events(&self, request: Request) -> Result<Vec<Event>, Error> {
        let request = request.checked()?;
        let mut parser = Parser::new(&request.callable()).keeping_repeats(request.keeps_repeats);
        self.requests.lock().push(request);
        let text =
            self.replies.lock().pop_front().ok_or_else(|| Error::Inference("the script has no more replies".into()))?;
        let mut events: Vec<_> = text.split_inclusive(' ').flat_map(|word| parser.push(word)).collect();
        let (last, reply) = parser.finish(Finish::Stop, Vec::new());
        events.extend(last.into_iter().chain([Event::Done(reply)]));
        Ok(events)
    }
}

impl Model for Scripted {
    fn context_size(&self) -> Option<usize> {
        self.context_size
    }

    fn parameters(&self) -> Option<u64> {
        self.parameters
    }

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
