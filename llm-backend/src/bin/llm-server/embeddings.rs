//! `/v1/embeddings`.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use base64::prelude::*;
use bytes::Bytes;
use llm_backend::{Embedder, Embeddings};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::app::App;
use crate::failure::{Failure, parse};

const MAX_TEXTS: usize = 2048;

#[derive(Deserialize)]
struct EmbeddingRequest {
    input: Value,
    encoding_format: Option<Format>,
    dimensions: Option<usize>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Format {
    Float,
    Base64,
}

pub async fn create(State(app): State<Arc<App>>, body: Result<Bytes, BytesRejection>) -> Result<Json<Value>, Failure> {
    let request: EmbeddingRequest = parse(body)?;
    let (name, embedder) = app.embedder.as_ref().ok_or_else(|| Failure::not_loaded("--embedding-model"))?;
    let texts =
        request.input.as_str().map(|text| vec![text.to_owned()]).or_else(|| Vec::deserialize(&request.input).ok());
    let texts = texts.filter(|texts| (1..=MAX_TEXTS).contains(&texts.len()));
    let texts = texts
        .ok_or_else(|| Failure::invalid(format!("input must be a string, or a list of 1 to {MAX_TEXTS} strings")))?;
    let mut embeddings = embedder.embed(texts).await?;
    if let Some(dimensions) = request.dimensions {
        let most = embeddings.vectors.first().map_or(0, Vec::len);
        if !(1..=most).contains(&dimensions) {
            return Err(Failure::invalid(format!("dimensions must be between 1 and {most}")));
        }
        embeddings = Embeddings::new(
            embeddings.vectors.iter().map(|vector| vector[..dimensions].to_vec()).collect(),
            embeddings.tokens,
        );
    }
    let row = |(index, vector): (usize, &Vec<f32>)| {
        let embedding = match request.encoding_format {
            Some(Format::Base64) => {
                BASE64_STANDARD.encode(vector.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>()).into()
            }
            _ => json!(vector),
        };
        json!({"object": "embedding", "index": index, "embedding": embedding})
    };
    let data: Value = embeddings.vectors.iter().enumerate().map(row).collect();
    let usage = json!({"prompt_tokens": embeddings.tokens, "total_tokens": embeddings.tokens});
    Ok(Json(json!({"object": "list", "data": data, "model": name, "usage": usage})))
}
