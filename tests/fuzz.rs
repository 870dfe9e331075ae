//! Hands one of the targets to libFuzzer. `tests/lab/fuzz` builds and starts it.

mod support;

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};
use std::path::PathBuf;

use support::fuzz::{TARGETS, Target};

type Callback = extern "C" fn(*const u8, usize) -> c_int;

unsafe extern "C" {
    fn LLVMFuzzerRunDriver(count: *mut c_int, words: *mut *const *const c_char, callback: Callback) -> c_int;
}

thread_local!(static TARGET: RefCell<Target> = RefCell::new(Box::new(|_| ())));

/// A panic cannot leave this function, and so aborts, which libFuzzer reports.
extern "C" fn try_input(bytes: *const u8, length: usize) -> c_int {
    // SAFETY: libFuzzer passes a buffer of its own, of that length, and never a null pointer.
    TARGET.with_borrow_mut(|target| target(unsafe { std::slice::from_raw_parts(bytes, length) }));
    0
}

/// The arguments are a target's name, the folder of its inputs, and libFuzzer's own. Without any, it lists the names.
fn main() {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let Some(&(_, target, inputs)) =
        TARGETS.iter().find(|known| words.first().is_some_and(|name| name == known.0))
    else {
        return TARGETS.iter().for_each(|known| println!("{}", known.0));
    };
    for (index, input) in inputs.iter().enumerate() {
        std::fs::write(PathBuf::from(&words[1]).join(index.to_string()), input).unwrap();
    }
    // SAFETY: there is one thread.
    unsafe { papi_exporter::catalog::prepare_libpfm() };
    TARGET.set(target());
    let words: Vec<_> = words.into_iter().map(|word| CString::new(word).unwrap()).collect();
    let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).chain([std::ptr::null()]).collect();
    // SAFETY: the words are laid out as `main` gets them, and outlive the call.
    std::process::exit(unsafe {
        LLVMFuzzerRunDriver(&mut (words.len() as c_int), &mut pointers.as_ptr(), try_input)
    });
}
