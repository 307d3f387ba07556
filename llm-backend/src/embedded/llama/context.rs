//! llama.cpp's context: evaluating batches, and the sequences that it holds.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{self, NonNull};

use llama_cpp_2::token::LlamaToken;
use llama_cpp_sys_2 as sys;

use super::Model;
use super::backend::{self, cause};
#[cfg(target_arch = "x86_64")]
use super::hook::Hook;

// The bindings declare these as never throwing.
unsafe extern "C-unwind" {
    fn llama_decode(context: *mut sys::llama_context, batch: sys::llama_batch) -> i32;
    fn llama_synchronize(context: *mut sys::llama_context);
    fn ggml_backend_buft_alloc_buffer(kind: sys::ggml_backend_buffer_type_t, size: usize)
    -> sys::ggml_backend_buffer_t;
    fn ggml_backend_buffer_clear(buffer: sys::ggml_backend_buffer_t, value: u8);
}

unsafe extern "C" {
    fn llm_backend_guard(
        run: unsafe extern "C-unwind" fn(*mut c_void),
        data: *mut c_void,
        message: *mut c_char,
        room: usize,
    ) -> bool;
}

/// Runs calls that give a status, and catches what they throw.
fn guarded(mut calls: &mut dyn FnMut() -> i32) -> Result<i32, String> {
    type Data<'a> = (&'a mut dyn FnMut() -> i32, i32);
    unsafe extern "C-unwind" fn run(data: *mut c_void) {
        // SAFETY: this is the pointer that `guarded` has passed.
        let (calls, status) = unsafe { &mut *data.cast::<Data>() };
        *status = calls();
    }
    let mut data: Data = (&mut calls, 0);
    let mut message = [0u8; 512];
    // SAFETY: `data` and `message` live for the call.
    if unsafe { llm_backend_guard(run, (&raw mut data).cast(), message.as_mut_ptr().cast(), message.len()) } {
        return Ok(data.1);
    }
    Err(CStr::from_bytes_until_nul(&message).unwrap_or_default().to_string_lossy().into_owned())
}

/// The sizes of a context. All its sequences draw on one pool of tokens.
#[derive(Clone, Copy)]
pub struct Shape {
    pub tokens: usize,
    pub sequences: usize,
    pub batch: usize,
    /// The most tokens of a batch that are scored. With `None`, each sequence is embedded.
    pub scored: Option<usize>,
    pub threads: usize,
}

/// Tokens that are evaluated together.
#[derive(Default)]
pub struct Batch {
    tokens: Vec<i32>,
    positions: Vec<i32>,
    sequences: Vec<i32>,
    scored: Vec<i8>,
}

impl Batch {
    /// Adds a sequence's `tokens` from `position` on. The last `scored` of them are scored.
    pub fn add(&mut self, sequence: usize, position: usize, tokens: &[LlamaToken], scored: usize) {
        for (index, token) in tokens.iter().enumerate() {
            self.tokens.push(token.0);
            self.positions.push((position + index) as i32);
            self.sequences.push(sequence as i32);
            self.scored.push((index + scored >= tokens.len()).into());
        }
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }
}

pub struct Context<'a> {
    pub(super) raw: NonNull<sys::llama_context>,
    model: &'a Model,
    #[cfg(target_arch = "x86_64")]
    #[cfg_attr(not(test), expect(dead_code, reason = "`raw` points to it"))]
    pub(super) hook: Option<Hook>,
}

/// llama.cpp's flag for the part of a state that is recurrent.
fn flags(recurrent_only: bool) -> sys::llama_state_seq_flags {
    recurrent_only.into()
}

impl<'a> Context<'a> {
    pub fn new(model: &'a Model, shape: Shape) -> Result<Self, String> {
        let _registry = backend::started()?;
        // SAFETY: this only fills in a struct.
        let mut parameters = unsafe { sys::llama_context_default_params() };
        parameters.n_ctx = shape.tokens as u32;
        parameters.n_seq_max = shape.sequences as u32;
        (parameters.n_batch, parameters.n_ubatch) = (shape.batch as u32, shape.batch as u32);
        (parameters.n_threads, parameters.n_threads_batch) = (shape.threads as i32, shape.threads as i32);
        parameters.n_outputs_max = shape.scored.unwrap_or(shape.batch).min(shape.batch) as u32;
        parameters.embeddings = shape.scored.is_none();
        if parameters.embeddings && !matches!(model.setting("pooling_type").as_deref(), Some("1" | "2" | "3")) {
            parameters.pooling_type = sys::LLAMA_POOLING_TYPE_MEAN;
        }
        parameters.kv_unified = true;
        parameters.no_perf = true;
        #[cfg(target_arch = "x86_64")]
        let hook = model.placement.own_kernels.then(|| Hook::new(shape.threads)).flatten();
        #[cfg(target_arch = "x86_64")]
        hook.iter().for_each(|hook| hook.install(&mut parameters));
        // SAFETY: the model and the hook outlive the context.
        let raw = NonNull::new(unsafe { sys::llama_init_from_model(model.raw.as_ptr(), parameters) });
        Ok(Self {
            raw: raw.ok_or_else(|| format!("{}. A smaller context may fit", cause("no context could be made")))?,
            model,
            #[cfg(target_arch = "x86_64")]
            hook,
        })
    }

    /// How many tokens it can hold.
    pub fn size(&self) -> usize {
        // SAFETY: the context is live, here and in each call below.
        unsafe { sys::llama_n_ctx(self.raw.as_ptr()) as usize }
    }

    pub fn batch_size(&self) -> usize {
        // SAFETY: see `size`.
        unsafe { sys::llama_n_batch(self.raw.as_ptr()) as usize }
    }

    pub fn set_threads(&mut self, threads: usize) {
        // SAFETY: see `size`.
        unsafe { sys::llama_set_n_threads(self.raw.as_ptr(), threads as i32, threads as i32) }
    }

    /// Runs a call that evaluates and gives llama.cpp's status, and waits for the device.
    pub(super) fn evaluate(&mut self, mut call: impl FnMut(*mut sys::llama_context) -> i32) -> Result<(), String> {
        if let Some(failure) = self.model.gpu_failure() {
            return Err(failure.to_owned());
        }
        let raw = self.raw.as_ptr();
        backend::logged_error();
        let outcome = guarded(&mut || {
            let status = call(raw);
            // SAFETY: see `size`.
            unsafe { llama_synchronize(raw) };
            status
        });
        let failure = match outcome {
            // Metal only logs that a batch has failed.
            Ok(0) => match backend::logged_error().filter(|_| self.model.placement.is_on_gpu()) {
                Some(logged) => logged,
                None => return Ok(()),
            },
            // The batch itself was refused.
            Ok(status @ -1..) => return Err(cause(format_args!("llama.cpp refused a batch, with status {status}"))),
            Ok(status) => cause(format_args!("llama.cpp failed with status {status}")),
            Err(thrown) => thrown,
        };
        if self.model.placement.is_on_gpu() {
            self.model.gpu_failure.get_or_init(|| failure.clone());
        }
        Err(failure)
    }

    pub fn decode(&mut self, mut batch: Batch) -> Result<(), String> {
        let mut ones = vec![1; batch.len()];
        let mut sequences: Vec<_> = batch.sequences.iter_mut().map(ptr::from_mut).collect();
        let raw = sys::llama_batch {
            n_tokens: batch.tokens.len() as i32,
            token: batch.tokens.as_mut_ptr(),
            embd: ptr::null_mut(),
            pos: batch.positions.as_mut_ptr(),
            n_seq_id: ones.as_mut_ptr(),
            seq_id: sequences.as_mut_ptr(),
            logits: batch.scored.as_mut_ptr(),
        };
        // SAFETY: each array has an entry for each token, and lives for the call.
        self.evaluate(|context| unsafe { llama_decode(context, raw) })
    }

    /// The scores for what follows the last batch's token at `index`. There are none if it was not scored.
    pub fn logits(&self, index: usize) -> &[f32] {
        // SAFETY: the result is null, or a score for each token, which stay until the next batch.
        unsafe {
            floats(sys::llama_get_logits_ith(self.raw.as_ptr(), index as i32), self.model.vocabulary().size() as usize)
        }
    }

    /// It is empty if the sequence was not in the last batch.
    pub fn embedding(&self, sequence: usize) -> &[f32] {
        // SAFETY: as in `logits`.
        unsafe {
            floats(sys::llama_get_embeddings_seq(self.raw.as_ptr(), sequence as i32), self.model.embedding_size())
        }
    }

    /// It is null for a model that keeps nothing between batches, which each call on it allows.
    fn memory(&self) -> sys::llama_memory_t {
        // SAFETY: see `size`.
        if self.model.gpu_failure().is_some() {
            ptr::null_mut()
        } else {
            unsafe { sys::llama_get_memory(self.raw.as_ptr()) }
        }
    }

    /// Forgets a sequence's tokens from `position` on, if its state allows that.
    pub fn forget(&mut self, sequence: usize, position: usize) -> bool {
        // SAFETY: see `memory`.
        unsafe { sys::llama_memory_seq_rm(self.memory(), sequence as i32, position as i32, -1) }
    }

    pub fn forget_all(&mut self) {
        // SAFETY: see `memory`.
        unsafe { sys::llama_memory_clear(self.memory(), false) }
    }

    /// The two sequences then share the memory of those tokens.
    pub fn copy(&mut self, from: usize, to: usize) {
        // SAFETY: see `memory`.
        unsafe { sys::llama_memory_seq_cp(self.memory(), from as i32, to as i32, -1, -1) }
    }

    /// The position of a sequence's oldest token that every layer still has.
    pub fn first_position(&self, sequence: usize) -> usize {
        // SAFETY: see `memory`.
        unsafe { sys::llama_memory_seq_pos_min(self.memory(), sequence as i32) }.max(0) as usize
    }

    /// Whether each GPU still answers. llama.cpp copies a state in a destructor, where a lost device would end the process.
    fn has_its_gpus(&self) -> bool {
        for gpu in &self.model.placement.gpus {
            if self.model.gpu_failure().is_some() {
                break;
            }
            // SAFETY: a device lives as long as the process, and the buffer is this call's own.
            let probe = guarded(&mut || unsafe {
                let buffer = ggml_backend_buft_alloc_buffer(sys::ggml_backend_dev_buffer_type(gpu.device), 256);
                if !buffer.is_null() {
                    ggml_backend_buffer_clear(buffer, 0);
                    sys::ggml_backend_buffer_free(buffer);
                }
                0
            });
            if let Err(thrown) = probe {
                self.model.gpu_failure.get_or_init(|| thrown);
            }
        }
        self.model.gpu_failure().is_none()
    }

    /// It is empty if the GPU has failed.
    pub fn save(&self, sequence: usize, recurrent_only: bool) -> Vec<u8> {
        if !self.has_its_gpus() {
            return Vec::new();
        }
        let (raw, id, flags) = (self.raw.as_ptr(), sequence as i32, flags(recurrent_only));
        // SAFETY: the buffer has the size that llama.cpp has just asked for.
        unsafe {
            let mut state = vec![0; sys::llama_state_seq_get_size_ext(raw, id, flags)];
            let written = sys::llama_state_seq_get_data_ext(raw, state.as_mut_ptr(), state.len(), id, flags);
            state.truncate(written);
            state
        }
    }

    pub fn restore(&mut self, sequence: usize, state: &[u8], recurrent_only: bool) -> bool {
        let (raw, id, flags) = (self.raw.as_ptr(), sequence as i32, flags(recurrent_only));
        // SAFETY: `state` came from `save` with this model and these settings; a file's checksum is tested first.
        self.has_its_gpus()
            && unsafe { sys::llama_state_seq_set_data_ext(raw, state.as_ptr(), state.len(), id, flags) > 0 }
    }
}

unsafe fn floats<'a>(first: *const f32, count: usize) -> &'a [f32] {
    // SAFETY: the caller has checked the count.
    if first.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}

impl Drop for Context<'_> {
    fn drop(&mut self) {
        if self.model.gpu_failure().is_none() {
            // SAFETY: nothing else points to it.
            unsafe { sys::llama_free(self.raw.as_ptr()) }
        }
    }
}
