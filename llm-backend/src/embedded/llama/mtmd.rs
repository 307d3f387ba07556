//! llama.cpp's `mtmd`, which turns a picture into what a model reads.

use std::ffi::CStr;
use std::path::Path;
use std::ptr::NonNull;

use llama_cpp_sys_2 as sys;

use super::backend::{self, cause};
use super::{Context, Model, c_path};

// The bindings declare this as never throwing.
unsafe extern "C-unwind" {
    fn mtmd_helper_eval_chunks(
        projector: *mut sys::mtmd_context,
        context: *mut sys::llama_context,
        chunks: *const sys::mtmd_input_chunks,
        position: i32,
        sequence: i32,
        batch: i32,
        scores_last: bool,
        next_position: *mut i32,
    ) -> i32;
}

/// What a projector needs on a GPU besides its weights. llama.cpp aborts if those do not fit.
const WORKING_BYTES: u64 = 384 << 20;

/// A loaded projector.
pub struct Mtmd<'a> {
    is_on_gpu: bool,
    raw: NonNull<sys::mtmd_context>,
    model: &'a Model,
}

/// A picture, cut up as the model takes it.
pub struct Chunks(NonNull<sys::mtmd_input_chunks>);

impl<'a> Mtmd<'a> {
    pub fn load(path: &Path, model: &'a Model, threads: usize) -> Result<Self, String> {
        let needed = path.metadata().map_err(|error| error.to_string())?.len() + WORKING_BYTES;
        let gpu = match model.placement.gpus.first() {
            Some(own) => backend::gpus()?.into_iter().find(|gpu| gpu.device == own.device && gpu.free_bytes >= needed),
            None => None,
        };
        let _registry = backend::started()?;
        let name = c_path(path)?;
        // SAFETY: `name` lives for the call, and the model outlives the projector.
        let raw = unsafe {
            let mut parameters = sys::mtmd_context_params_default();
            parameters.use_gpu = gpu.is_some();
            parameters.device = gpu.as_ref().map_or(parameters.device, |gpu| gpu.device);
            parameters.print_timings = false;
            parameters.n_threads = threads as i32;
            sys::mtmd_init_from_file(name.as_ptr(), model.raw.as_ptr(), parameters)
        };
        let failed = || format!("it is not this model's projector ({})", cause("no cause was given"));
        let projector = Self { raw: NonNull::new(raw).ok_or_else(failed)?, model, is_on_gpu: gpu.is_some() };
        // SAFETY: the projector is live.
        if unsafe { sys::mtmd_support_vision(raw) } {
            Ok(projector)
        } else {
            Err("it is not a projector for pictures".into())
        }
    }

    pub fn cut(&self, pixels: &image::RgbImage) -> Result<Chunks, String> {
        // SAFETY: the pixels have three bytes each and are copied, and the bitmap is freed after its last use.
        unsafe {
            let chunks = Chunks(NonNull::new(sys::mtmd_input_chunks_init()).ok_or("there is no memory for it")?);
            let bitmap = sys::mtmd_bitmap_init(pixels.width(), pixels.height(), pixels.as_ptr());
            let marker = CStr::from_ptr(sys::mtmd_default_marker());
            let place = sys::mtmd_input_text {
                text: marker.as_ptr(),
                text_len: marker.count_bytes(),
                add_special: false,
                parse_special: true,
            };
            let status = sys::mtmd_tokenize(self.raw.as_ptr(), chunks.0.as_ptr(), &place, &bitmap.cast_const(), 1);
            sys::mtmd_bitmap_free(bitmap);
            if status == 0 { Ok(chunks) } else { Err(cause("the projector does not take it")) }
        }
    }

    /// Evaluates a whole picture at `position` of a sequence.
    pub fn show(
        &mut self,
        chunks: &Chunks,
        context: &mut Context,
        sequence: usize,
        position: usize,
    ) -> Result<(), String> {
        let (projector, chunks, batch) = (self.raw.as_ptr(), chunks.0.as_ptr(), context.batch_size() as i32);
        // SAFETY: all three are live, and belong to one model.
        let show = |context| unsafe {
            mtmd_helper_eval_chunks(projector, context, chunks, position as i32, sequence as i32, batch, false, &mut 0)
        };
        context.evaluate(|context| match show(context) {
            // This is also its status for a picture that the GPU has failed to encode.
            1 if self.is_on_gpu => sys::GGML_STATUS_ALLOC_FAILED,
            status => status,
        })
    }
}

impl Drop for Mtmd<'_> {
    fn drop(&mut self) {
        if self.model.gpu_failure().is_none() {
            // SAFETY: nothing else points to it.
            unsafe { sys::mtmd_free(self.raw.as_ptr()) }
        }
    }
}

impl Chunks {
    pub fn tokens(&self) -> usize {
        // SAFETY: the chunks are live.
        unsafe { sys::mtmd_helper_get_n_tokens(self.0.as_ptr()) }
    }

    pub fn positions(&self) -> usize {
        // SAFETY: the chunks are live.
        unsafe { sys::mtmd_helper_get_n_pos(self.0.as_ptr()) }.max(0) as usize
    }
}

impl Drop for Chunks {
    fn drop(&mut self) {
        // SAFETY: nothing else points to them.
        unsafe { sys::mtmd_input_chunks_free(self.0.as_ptr()) }
    }
}
