//! llama.cpp's context, with our kernels in it, and its raw state.
#![expect(unsafe_code, reason = "llama-cpp-2 has no safe form of these calls")]

use std::ops::{Deref, DerefMut};

use llama_cpp_2::context::LlamaContext;
use llama_cpp_2::context::params::LlamaContextParams;
use llama_cpp_2::context::session::LlamaStateSeqFlags;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_sys_2 as sys;

use super::llama;

pub(super) struct Context<'a> {
    inner: LlamaContext<'a>,
    raw: *mut sys::llama_context,
    /// It is dropped after `inner`, which points to it.
    #[cfg(target_arch = "x86_64")]
    _hook: Option<super::hook::Hook>,
}

/// llama-cpp-2 cannot change a context's threads, and gives its address only in this form.
fn address(context: &LlamaContext) -> Option<*mut sys::llama_context> {
    let text = format!("{context:?}");
    let digits = text.split_once("0x")?.1.split(|c: char| !c.is_ascii_hexdigit()).next()?;
    Some(std::ptr::with_exposed_provenance_mut(usize::from_str_radix(digits, 16).ok()?))
}

fn flags(recurrent_only: bool) -> LlamaStateSeqFlags {
    if recurrent_only { LlamaStateSeqFlags::PARTIAL_ONLY } else { LlamaStateSeqFlags::empty() }
}

impl<'a> Context<'a> {
    pub fn new(model: &'a LlamaModel, parameters: LlamaContextParams, threads: usize) -> Result<Self, String> {
        let parameters =
            parameters.with_n_threads(threads as i32).with_n_threads_batch(threads as i32).with_no_perf(true);
        let backend = llama::backend()?;
        #[cfg(target_arch = "x86_64")]
        let hook = super::hook::Hook::new(threads).filter(|_| !backend.supports_gpu_offload());
        #[cfg(target_arch = "x86_64")]
        let parameters = hook.iter().fold(parameters, |parameters, hook| hook.install(parameters));
        let inner = model
            .new_context(backend, parameters)
            .map_err(|error| format!("{}. A smaller context may fit", llama::cause(error)))?;
        Ok(Self {
            raw: address(&inner).ok_or("this version of llama-cpp-2 does not show a context's address")?,
            inner,
            #[cfg(target_arch = "x86_64")]
            _hook: hook,
        })
    }

    pub fn set_threads(&mut self, threads: usize) {
        // SAFETY: `raw` is the context that `inner` owns.
        unsafe { sys::llama_set_n_threads(self.raw, threads as i32, threads as i32) }
    }

    pub fn save(&self, id: usize, recurrent_only: bool) -> Vec<u8> {
        let mut state = vec![0; self.state_seq_get_size_ext(id as i32, flags(recurrent_only))];
        // SAFETY: the buffer has the size that llama.cpp has just asked for.
        let written = unsafe { self.state_seq_get_data_ext(state.as_mut_ptr(), id as i32, flags(recurrent_only)) };
        state.truncate(written);
        state
    }

    pub fn restore(&mut self, id: usize, state: &[u8], recurrent_only: bool) -> bool {
        // SAFETY: `state` came from `save` with this model and these settings; a file's checksum is tested first.
        unsafe { self.state_seq_set_data_ext(state, id as i32, flags(recurrent_only)) }
    }
}

impl<'a> Deref for Context<'a> {
    type Target = LlamaContext<'a>;

    fn deref(&self) -> &Self::Target {
        &self.inner
    }
}

impl DerefMut for Context<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.inner
    }
}
