//! Add this file to a crate, as `mod heapscope;`, to tell heapscope what the program expects. There is nothing to link:
//! each function does nothing unless the program is being traced.
#![allow(dead_code)]

use std::ffi::{c_char, c_void, CStr, CString};
use std::ops::Deref;
use std::sync::OnceLock;

/// If a later snapshot, such as the one at exit, still has what this `Rc`, `Arc`, `Box` or reference points at, that is
/// a leak, however reachable it is.
pub fn expect_freed(pointer: &impl Deref) {
    static HOOK: OnceLock<Option<Hook>> = OnceLock::new();
    if let Some(hook) = HOOK.get_or_init(|| find(c"heapscope_expect_freed")) {
        hook(std::ptr::from_ref(&**pointer).cast());
    }
}

/// Ends a generation.
pub fn mark(name: &str) {
    call_with_name(c"heapscope_mark", name);
}

/// Ends a generation and saves the memory graph. Returns when the snapshot is taken.
pub fn snapshot(name: &str) {
    call_with_name(c"heapscope_snapshot", name);
}

type Hook = extern "C" fn(*const c_void);

fn call_with_name(function: &CStr, name: &str) {
    if let Some(hook) = find(function) {
        hook(CString::new(name).unwrap_or_default().as_ptr().cast());
    }
}

#[cfg(target_os = "linux")]
fn find(function: &CStr) -> Option<Hook> {
    unsafe extern "C" {
        fn dlsym(library: *const c_void, name: *const c_char) -> Option<Hook>;
    }
    // SAFETY: the name ends with a zero, and each of these functions takes one pointer.
    unsafe { dlsym(std::ptr::null(), function.as_ptr()) }
}

#[cfg(not(target_os = "linux"))]
fn find(_function: &CStr) -> Option<Hook> {
    None
}
