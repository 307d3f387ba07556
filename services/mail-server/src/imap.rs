//! One IMAP connection: TLS, login, and commands whose every outcome is checked.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use async_imap::imap_proto::{Capability, Response, Status};
use async_imap::{Client, Session};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, pem::PemObject};
use tokio_rustls::rustls::{ClientConfig, crypto};

use crate::accounts::{Account, Secret};

const WAIT: Duration = Duration::from_secs(60);
const MAX_TERM_BYTES: usize = 1000;

trait Stream: AsyncRead + AsyncWrite + Unpin + Send + std::fmt::Debug {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send + std::fmt::Debug> Stream for T {}

pub struct Connection {
    session: Session<Box<dyn Stream>>,
}

/// The connection broke, so a new one may succeed.
#[derive(Debug)]
pub struct Dropped;

impl std::fmt::Display for Dropped {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("the connection to the mail server was lost")
    }
}

async fn secure(stream: Box<dyn Stream>, account: &Account) -> Result<Box<dyn Stream>> {
    let extra =
        account.ca_file.as_ref().map(|path| CertificateDer::pem_file_iter(path)?.collect::<Result<Vec<_>, _>>());
    let provider = Arc::new(crypto::aws_lc_rs::default_provider());
    let verifier = rustls_platform_verifier::Verifier::new_with_extra_roots(
        extra.transpose().context("cannot read ca_file")?.unwrap_or_default(),
        provider.clone(),
    )?;
    // rustls calls any verifier but its own dangerous; this is the operating system's.
    let config = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?.dangerous();
    let config = config.with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth();
    let connecting =
        tokio_rustls::TlsConnector::from(Arc::new(config)).connect(ServerName::try_from(account.host.clone())?, stream);
    Ok(Box::new(connecting.await.context("TLS failed (for a private certificate authority, set ca_file)")?))
}

async fn greeted(account: &Account) -> Result<Client<Box<dyn Stream>>> {
    let stream: Box<dyn Stream> =
        Box::new(tokio::net::TcpStream::connect((account.host.as_str(), account.port())).await?);
    let mut client = Client::new(if account.ssl() { secure(stream, account).await? } else { stream });
    client.read_response().await?.context("the server sent no greeting")?;
    if account.starttls && !account.ssl() {
        client.run_command_and_check_ok("STARTTLS", None).await.context("the server refused STARTTLS")?;
        client = Client::new(secure(client.into_inner(), account).await?);
    }
    Ok(client)
}

/// XOAUTH2 has one message. A server that refuses it sends a challenge, to which the answer is empty.
struct Bearer(String);

impl async_imap::Authenticator for Bearer {
    type Response = String;

    fn process(&mut self, _: &[u8]) -> String {
        std::mem::take(&mut self.0)
    }
}

/// `text` as one IMAP string, which nothing in it can end. A quoted one cannot hold 8-bit text, so that is a literal.
pub fn string(text: &str) -> Result<String> {
    ensure!(
        !text.contains(char::is_control) && text.len() <= MAX_TERM_BYTES,
        "a search term or folder name must be one line of at most {MAX_TERM_BYTES} bytes"
    );
    Ok(match text.is_ascii() {
        true => format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
        false => format!("{{{}}}\r\n{text}", text.len()),
    })
}

impl Connection {
    pub async fn open(account: &Account) -> Result<Self> {
        let secret = account.secret().await?;
        let reached = timeout(WAIT, greeted(account)).await.unwrap_or_else(|_| Err(anyhow!("no answer in {WAIT:?}")));
        let client = reached.with_context(|| format!("cannot connect to {}:{}", account.host, account.port()))?;
        let user = &account.user;
        let (login, kind) = match secret {
            Secret::Password(password) => (timeout(WAIT, client.login(user, password)).await, "password"),
            Secret::Token(token) => {
                let bearer = Bearer(format!("user={user}\u{1}auth=Bearer {}\u{1}\u{1}", token.trim()));
                (timeout(WAIT, client.authenticate("XOAUTH2", bearer)).await, "token")
            }
        };
        // The server's own words are left out, since some quote the command.
        let mut connection = match login.context("the login got no answer")? {
            Ok(session) => Self { session },
            Err((async_imap::error::Error::Io(_) | async_imap::error::Error::ConnectionLost, _)) => bail!(Dropped),
            Err(_) => bail!("the login as {user} was refused; check the user and the {kind}"),
        };
        let mut takes_id = false;
        let is_id =
            |capability: &Capability| matches!(capability, Capability::Atom(name) if name.eq_ignore_ascii_case("ID"));
        let note =
            |response: &Response| takes_id |= matches!(response, Response::Capabilities(all) if all.iter().any(is_id));
        connection.run("CAPABILITY", note).await?;
        // 163.com and 126.com open no folder for a client that has not named itself.
        let name = concat!(r#"ID ("name" "mail-server" "version" ""#, env!("CARGO_PKG_VERSION"), r#"")"#);
        if takes_id && connection.run(name, |_| {}).await.is_err_and(|error| error.is::<Dropped>()) {
            bail!(Dropped);
        }
        Ok(connection)
    }

    /// Runs a command, and gives each response to `visit`. After a line break comes a literal, which is sent when the
    /// server asks for it.
    pub async fn run(&mut self, command: &str, mut visit: impl FnMut(&Response)) -> Result<()> {
        let mut lines = command.split("\r\n");
        let first = self.session.run_command(lines.next().unwrap_or_default());
        let sent = timeout(WAIT, first).await.ok().and_then(Result::ok).context(Dropped)?;
        loop {
            let response = timeout(WAIT, self.session.read_response()).await;
            let response = response.ok().and_then(Result::ok).flatten().context(Dropped)?;
            match response.parsed() {
                Response::Done { tag, status: Status::Ok, .. } if *tag == sent => return Ok(()),
                Response::Done { outcome, .. } => {
                    bail!("the mail server said: {}", outcome.information.as_deref().unwrap_or("no"))
                }
                Response::Continue { .. } => {
                    let next = self.session.run_command_untagged(lines.next().context(Dropped)?);
                    timeout(WAIT, next).await.ok().and_then(Result::ok).context(Dropped)?;
                }
                other => visit(other),
            }
        }
    }
}
