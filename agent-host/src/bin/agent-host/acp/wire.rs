//! The connection to the editor, and the errors that go over it.

use agent_client_protocol::Client;

pub type Connection = agent_client_protocol::v1::ConnectionTo<Client>;
pub type Reply<T> = agent_client_protocol::Result<T>;

/// An editor shows the message, and not the data.
pub fn failed(error: impl std::fmt::Display) -> agent_client_protocol::Error {
    let mut failure = agent_client_protocol::Error::internal_error();
    failure.message = error.to_string();
    failure
}

pub fn invalid(why: &str) -> agent_client_protocol::Error {
    let mut failure = agent_client_protocol::Error::invalid_params();
    why.clone_into(&mut failure.message);
    failure
}
