//! Setting up the engine for a chat model, on the model's thread.

use parking_lot::Mutex;

use super::draft::MAX_DRAFT;
use super::engine::{Engine, Job};
use super::guide::Grammars;
use super::llama::{Context, Model, Shape};
use super::loading::{self, Loaded};
use super::pace::Pace;
use super::prefix_cache::PrefixCache;
use super::prompt::Prompter;
use super::slots::{Slot, Slots};
use super::tokenizer::Tokenizer;
use super::worker::Inbox;
use super::{EmbeddedBuilder, cores, scheduler};
use crate::template::ChatTemplate;
use crate::{Device, ToolMode};

const DEFAULT_CONTEXT: u32 = 16_384;
/// On a CPU the context starts at this size and doubles, since llama.cpp takes and clears all of its memory at once.
const FIRST_CONTEXT: usize = 4096;
const BATCH: usize = 512;
const CPU_SLOTS: usize = 4;
const GPU_SLOTS: usize = 1;

/// What is known once a model is loaded.
#[derive(Clone, Copy)]
pub(super) struct Facts {
    pub context: usize,
    pub parameters: u64,
}

fn context_size(settings: &EmbeddedBuilder, trained: u32) -> u32 {
    settings.context_size.unwrap_or(trained.min(DEFAULT_CONTEXT))
}

fn prompter<'a>(settings: &EmbeddedBuilder, model: &'a Model) -> Result<Prompter<'a>, String> {
    let vocabulary = model.vocabulary();
    let source = settings.template.clone().or_else(|| model.chat_template());
    let source = source.ok_or("it has no chat template, so it is a base or embedding model. Use an instruct model")?;
    let [bos, eos] = [vocabulary.bos(), vocabulary.eos()]
        .map(|token| String::from_utf8_lossy(&vocabulary.piece(token)).into_owned());
    let template = ChatTemplate::new(source.trim_start_matches('\u{feff}'), bos, eos)?;
    let native_tools = match settings.tool_mode {
        ToolMode::Auto => template.calls.is_some() && template.describes_tools,
        mode => mode == ToolMode::Native,
    };
    if native_tools && !template.describes_tools {
        tracing::warn!("the model's chat template has no tools, so in the native tool mode it will not see them");
    }
    let trained = model.trained_context();
    let size = context_size(settings, trained);
    if !(64..=trained.saturating_mul(8)).contains(&size) {
        return Err(format!("a context of {size} tokens does not suit it; it was trained on {trained}"));
    }
    Ok(Prompter { template, tokenizer: Tokenizer::new(vocabulary)?, native_tools, context_size: size as usize })
}

/// `size` is one request's context.
fn slots<'a>(settings: &EmbeddedBuilder, loaded: &'a Loaded, size: usize, threads: usize) -> Result<Slots<'a>, String> {
    let Loaded { model, identity, device } = loaded;
    let on_gpu = model.placement.is_on_gpu();
    let sequences = settings.slots.unwrap_or(if on_gpu { GPU_SLOTS } else { CPU_SLOTS });
    let most = size * sequences;
    // A state cannot move between contexts that rotate differently, so none may be on the short side of that limit.
    let least = model.short_rope_limit().filter(|limit| *limit < most).map_or(0, |limit| limit + 1);
    let contexts = move |needed: usize| {
        // Beyond one request's context it grows by quarters, since twice that may not fit in memory.
        let tokens = match needed {
            _ if needed > most => return Err(format!("{needed} tokens do not fit in the context")),
            _ if on_gpu => most,
            _ if needed > size => needed.next_multiple_of(size / 4),
            _ => needed.next_power_of_two().clamp(FIRST_CONTEXT.min(size), size),
        };
        let scored = Some(sequences * (MAX_DRAFT + 1));
        Context::new(model, Shape { tokens: tokens.max(least), sequences, batch: BATCH, scored, threads })
    };
    let mut context = contexts(0)?;
    loading::try_out(model, &mut context, |context, last| context.logits(last).to_vec())?;
    // A file that is replaced in place keeps most of its samples, so its time counts too. Someone who doubts our kernels or
    // a GPU, and turns them off, must not get what they computed. How many layers fit differs from launch to launch.
    let modified = settings.path.metadata().and_then(|meta| meta.modified()).ok();
    let scope = format!("{identity} {modified:?} {least} {} {}", device.name, model.placement.own_kernels);
    let cache = settings.cache_folder.clone().filter(|_| settings.cache_bytes > 0);
    Ok(Slots {
        context,
        contexts: Box::new(contexts),
        all: (0..sequences).map(|_| Slot::default()).collect(),
        is_recurrent: model.is_recurrent(),
        window: model.window(),
        chunk: if on_gpu || model.parameters() < 500_000_000 { BATCH } else { 128 },
        batches: 0,
        cache: cache.map(|folder| PrefixCache::new(folder, settings.cache_bytes, scope, settings.keeps_conversations)),
    })
}

/// Answers jobs until they end. `device` is kept up to date.
pub(super) fn serve(
    settings: &EmbeddedBuilder,
    inbox: &mut Inbox<Job, Facts>,
    device: &Mutex<Option<Device>>,
) -> Result<(), String> {
    let gpu_tokens = |trained| u64::from(context_size(settings, trained)) * settings.slots.unwrap_or(GPU_SLOTS) as u64;
    let mut waiting = Vec::<Job>::new();
    loading::on_best_device(settings, gpu_tokens, |loaded| {
        let model = &loaded.model;
        let threads = cores::thread_count(settings.threads);
        let prompter = prompter(settings, model)?;
        let facts = Facts { context: prompter.context_size, parameters: model.parameters() };
        let engine = Engine {
            slots: slots(settings, loaded, facts.context, threads)?.into(),
            grammars: Grammars::new(model.vocabulary()).into(),
            drafts: settings.drafts,
            model,
            prompter,
            projector: None.into(),
            threads,
            warning: loaded.device.warning().filter(|_| device.lock().is_some()).into(),
        };
        *device.lock() = Some(loaded.device.clone());
        scheduler::run(&engine, inbox.open(facts), &mut waiting, Pace::new(threads, !model.placement.is_on_gpu()))
    })
}
