//! Whose program is at the other end of a connection on loopback.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(not(any(target_os = "linux", windows)), path = "lsof.rs")]
mod system;

#[cfg(all(test, target_os = "linux"))]
mod lsof;

use std::net::SocketAddr;

use tokio::net::TcpStream;

/// Who has made a connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Peer {
    /// The user who runs this program.
    SameUser,
    /// Anyone else, or the system cannot tell.
    Stranger,
}

impl Peer {
    /// Asks the system who owns the other end of `stream`.
    pub async fn of(stream: &TcpStream) -> Self {
        let plain = |address: SocketAddr| SocketAddr::new(address.ip().to_canonical(), address.port());
        let (Ok(client), Ok(server)) = (stream.peer_addr().map(plain), stream.local_addr().map(plain)) else {
            return Self::Stranger;
        };
        match tokio::task::spawn_blocking(move || system::is_own(client, server)).await {
            Ok(Ok(true)) => return Self::SameUser,
            Ok(Err(error)) => tracing::warn!("cannot tell which user is calling, so set a token: {error}"),
            _ => {}
        }
        Self::Stranger
    }
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    #[test]
    fn an_open_socket_of_ours_is_found_and_a_closed_one_is_not() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = listener.local_addr().unwrap();
        let stream = TcpStream::connect(server).unwrap();
        // Wine knows a socket's program only once that has used it.
        std::io::Write::write_all(&mut &stream, b"a").unwrap();
        let (_accepted, client) = listener.accept().unwrap();
        #[cfg(target_os = "linux")]
        let ways = [super::system::is_own, super::system::is_own_by_table, super::lsof::is_own];
        #[cfg(not(target_os = "linux"))]
        let ways = [super::system::is_own];
        assert!(ways.iter().all(|is_own| is_own(client, server).unwrap()));
        drop(stream);
        assert!(ways.iter().all(|is_own| !is_own(client, server).unwrap()));
    }
}
