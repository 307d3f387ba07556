//! Showing pictures to a model, through llama.cpp's `mtmd` and the model's projector.
//!
//! In a list of tokens a picture is a run of negative ones, made from its hash. So prompts with pictures are compared,
//! and their evaluated prefixes reused, like any others.

use std::path::Path;

use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::mtmd::{
    MtmdBitmap, MtmdContext, MtmdContextParams, MtmdInputChunks, MtmdInputText, mtmd_default_marker,
};
use llama_cpp_2::token::LlamaToken;

use super::llama;
use crate::{Error, Picture};

/// Takes room in the context, but no position: the Qwen models give a picture fewer positions than tokens.
pub(super) const UNPLACED: LlamaToken = LlamaToken(i32::MIN);

pub(super) fn is_picture(token: &LlamaToken) -> bool {
    token.0 < 0
}

pub(super) struct Projector(pub MtmdContext);

/// A picture, cut up as the model takes it.
pub(super) struct Prepared {
    pub chunks: MtmdInputChunks,
    pub tokens: Vec<LlamaToken>,
}

impl Projector {
    pub fn load(path: &Path, model: &LlamaModel, threads: i32, use_gpu: bool) -> Result<Self, Error> {
        let failed = |reason: String| Error::Load { model: path.display().to_string(), reason };
        let name = path.to_str().ok_or_else(|| failed("its path is not UTF-8".into()))?;
        let parameters = MtmdContextParams { use_gpu, print_timings: false, n_threads: threads, ..Default::default() };
        let context = MtmdContext::init_from_file(name, model, &parameters)
            .map_err(|error| failed(format!("it is not this model's projector ({})", llama::cause(error))))?;
        if context.support_vision() {
            Ok(Self(context))
        } else {
            Err(failed("it is not a projector for pictures".into()))
        }
    }

    pub fn prepare(&self, picture: &Picture) -> Result<Prepared, Error> {
        let failed = |reason: String| Error::Picture { name: picture.name().to_owned(), reason };
        let pixels = picture.pixels()?;
        let bitmap = MtmdBitmap::from_image_data(pixels.width(), pixels.height(), &pixels)
            .map_err(|error| failed(error.to_string()))?;
        let place = MtmdInputText { text: mtmd_default_marker().to_owned(), add_special: false, parse_special: true };
        let chunks = self.0.tokenize(place, &[&bitmap]).map_err(|error| failed(llama::cause(error)))?;
        let mut hash = picture.digest().finalize_xof();
        let mut tokens = vec![UNPLACED; chunks.total_tokens()];
        for token in tokens.iter_mut().take(chunks.total_positions().unsigned_abs() as usize) {
            let mut bytes = [0; 4];
            hash.fill(&mut bytes);
            *token = LlamaToken(-1 - (u32::from_le_bytes(bytes) >> 2).cast_signed());
        }
        Ok(Prepared { chunks, tokens })
    }
}
