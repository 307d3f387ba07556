//! Where a request's events go.

use tokio::sync::mpsc::UnboundedSender;

use crate::{Error, Event};

pub(super) type Listener = UnboundedSender<Result<Event, Error>>;

/// It fails once nobody listens.
pub(super) fn send(listener: &Listener, events: impl IntoIterator<Item = Event>) -> Result<(), Error> {
    let sent = events.into_iter().all(|event| listener.send(Ok(event)).is_ok());
    if sent && !listener.is_closed() { Ok(()) } else { Err(Error::Inference("cancelled".into())) }
}
