//! One guarded address for MCP servers and models.

mod audit;
mod caller;
mod counters;
mod extension;
mod gate;
mod http;
mod keys;
mod llmbasedos;
mod models;
mod os;
mod outbox;
mod policy;
mod proxy;
mod relay;
mod sign_in;
mod socket;
mod tiers;
mod tokens;
mod watched;

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::caller::Caller;
use crate::gate::Gateway;
use anyhow::{Context, Result, ensure};
use clap::{Parser, Subcommand};
use mcp_core::{Config, Hub};
use watched::Watched;

/// How long the start waits for slow servers, which otherwise join when they are ready.
const PATIENCE: Duration = Duration::from_secs(3);

/// One guarded address for MCP servers and models.
#[derive(Parser)]
#[command(version, subcommand_negates_reqs = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// The MCP config whose servers are served; repeatable
    #[arg(long, value_name = "MCP_CONFIG", required = true)]
    config: Vec<PathBuf>,
    /// The tiers and models [default: the tiers `admin` and `read-only`, and no model]
    #[arg(long, value_name = "FILE", global = true)]
    policy: Option<PathBuf>,
    /// Where to listen
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8000")]
    listen: String,
    /// The tier of callers that send no key, which every user of this machine then gets; on loopback only
    #[arg(long, value_name = "TIER")]
    anonymous_tier: Option<String>,
    /// Serve one client on stdio instead
    #[arg(long, requires = "tier")]
    stdio: bool,
    /// That client's tier
    #[arg(long, requires = "stdio")]
    tier: Option<String>,
    /// Share counters with other replicas through Redis or Valkey. HTTP is then stateless
    #[arg(long, value_name = "URL", env = "GATEWAY_REDIS_URL", hide_env_values = true)]
    redis: Option<String>,
    /// Where keys, counters and the audit log are kept [default: the user's data folder]
    #[arg(long, value_name = "DIR", global = true, env = "GATEWAY_DATA_DIR")]
    data_dir: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Manage callers' keys
    #[command(subcommand)]
    Key(keys::Command),
}

// One thread relays faster than several that hand work to each other. More load takes more replicas.
#[tokio::main(flavor = "current_thread")]
async fn run(cli: Cli) -> Result<()> {
    let folder = cli.data_dir.clone().map_or_else(|| store::data_folder("gateway"), Ok)?;
    if let Some(Command::Key(command)) = cli.command {
        if let keys::Command::Add { tier, .. } = &command {
            tiers::check(tier, cli.policy.as_deref(), &folder)?;
        }
        let is_new = matches!(command, keys::Command::Add { .. });
        std::io::stdout().write_all(keys::run(command, &folder)?.as_bytes())?;
        if is_new {
            writeln!(
                std::io::stderr(),
                "All keys share the servers behind the gateway: a tier limits tools, and not files or jobs."
            )?;
        }
        return Ok(());
    }
    let mut config = Config::default();
    for path in &cli.config {
        config.merge(Config::load(path)?);
    }
    let policy = match &cli.policy {
        Some(path) => Watched::load(path, policy::Policy::parse, None)?,
        None => Watched::fixed(policy::Policy::parse(policy::BUILT_IN)?),
    };
    for tier in cli.anonymous_tier.iter().chain(&cli.tier) {
        let tiers = policy.get().tiers.keys().cloned().collect::<Vec<_>>();
        ensure!(tiers.contains(tier), "the policy has no tier `{tier}`; it has {tiers:?}");
    }
    let listener = if cli.stdio {
        None
    } else {
        Some(
            tokio::net::TcpListener::bind(&cli.listen)
                .await
                .with_context(|| format!("cannot listen on {}", cli.listen))?,
        )
    };
    let is_local =
        listener.as_ref().is_none_or(|listener| listener.local_addr().is_ok_and(|address| address.ip().is_loopback()));
    ensure!(is_local || cli.anonymous_tier.is_none(), "--anonymous-tier works on loopback only");
    let relay = relay::Relay::default();
    let gateway = Arc::new(Gateway {
        keys: Watched::load(&folder.join(keys::FILE), keys::Keys::parse, Some(keys::Keys::default))?,
        counters: counters::Counters::open(cli.redis.as_deref(), &folder)?,
        audit: audit::Audit::open(&folder.join("audit.jsonl"))?,
        hub: Hub::builder()
            .handler(relay.clone())
            .in_background(PATIENCE)
            .call_timeout(Duration::from_secs(3600))
            .token_dir(store::data_folder("agent-host")?.join("tokens"))
            .connect(&config)
            .await,
        client: reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(15))
            .read_timeout(Duration::from_secs(600))
            .build()?,
        changes: Default::default(),
        backlogs: Default::default(),
        expiries: Default::default(),
        relay,
        policy,
    });
    tiers::note_policy(cli.policy.as_deref(), &folder);
    gateway.hub.status().into_iter().filter_map(|server| server.error).for_each(|error| tracing::warn!("{error}"));
    tokio::spawn(gateway.clone().announce_changes());
    let served = match listener {
        Some(listener) => http::serve(listener, gateway.clone(), cli.anonymous_tier, cli.redis.is_none()).await,
        None => proxy::server(&gateway, &Caller::Keyless { user: "stdio", tier: cli.tier.unwrap_or_default() })
            .serve_stdio()
            .await
            .map_err(Into::into),
    };
    gateway.hub.close().await;
    served
}

fn main() -> std::process::ExitCode {
    plumbing::program::exit("gateway", || run(plumbing::arguments::parse("gateway", std::env::args_os())))
}
