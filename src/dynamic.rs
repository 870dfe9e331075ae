//! C libraries that are loaded at run time, and never unloaded.

use libloading::Library;

#[derive(Clone, Copy)]
pub struct Loaded(&'static Library);

impl Loaded {
    /// Nothing if it is not installed.
    pub fn open(name: &str) -> Option<Self> {
        // SAFETY: loading runs the constructors of a library that the system's loader has found, as linking to it would.
        let library = unsafe { Library::new(name) }.ok()?;
        Some(Self(Box::leak(Box::new(library))))
    }

    /// # Safety
    ///
    /// `F` must be a pointer to a function of the signature that the library's header gives.
    pub unsafe fn function<F: Copy>(self, name: &str) -> Option<F> {
        // SAFETY: the caller's promise; and the code stays loaded, so the pointer may outlive the symbol.
        unsafe { self.0.get::<F>(name.as_bytes()) }.ok().map(|symbol| *symbol)
    }
}
