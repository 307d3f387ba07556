//! Callers who have signed in with the operator's identity provider.

use mcp_core::oauth::{BadOAuthSetting, Claims, ProtectedResource};
use serde::Deserialize;

use crate::caller::Caller;

/// The policy's `[oauth]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    issuer: String,
    resource: String,
    audience: Option<String>,
    #[serde(default)]
    scopes: Vec<String>,
    claim: String,
    tiers: Vec<Mapping>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mapping {
    value: String,
    pub tier: String,
}

#[derive(Deserialize)]
#[serde(try_from = "Table")]
pub struct SignIn {
    pub resource: ProtectedResource,
    /// What a caller's values mean only together with: the issuer, the resource and the claim.
    basis: [String; 3],
    pub tiers: Vec<Mapping>,
}

impl TryFrom<Table> for SignIn {
    type Error = BadOAuthSetting;

    fn try_from(Table { issuer, resource, audience, scopes, claim, tiers }: Table) -> Result<Self, Self::Error> {
        let protected =
            audience.into_iter().fold(ProtectedResource::new(&resource, &issuer)?, ProtectedResource::allow_audience);
        let protected = scopes.iter().try_fold(protected, |protected, scope| protected.require_scope(scope))?;
        Ok(Self { resource: protected, basis: [issuer, resource, claim], tiers })
    }
}

impl SignIn {
    /// It stays the same when the token is refreshed, so that the caller keeps its sessions.
    pub fn caller(&self, claims: &Claims) -> Caller {
        let [.., claim] = &self.basis;
        let values = claims.values(claim).into_iter().map(str::to_owned).collect();
        Caller::SignedIn { subject: claims.subject().to_owned(), basis: self.basis.clone(), values }
    }

    pub fn has_basis(&self, basis: &[String; 3]) -> bool {
        self.basis == *basis
    }

    /// The first tier that one of a caller's `values` is mapped to. The error says that there is none.
    pub fn tier(&self, values: &std::collections::BTreeSet<String>) -> Result<&str, String> {
        let [.., claim] = &self.basis;
        let found = self.tiers.iter().find(|mapping| values.contains(&mapping.value));
        found
            .map(|mapping| &*mapping.tier)
            .ok_or_else(|| format!("the gateway's policy gives no tier for your token's `{claim}`"))
    }
}
