#pragma once

// The functions that a program defines for LeakSanitizer to call. They are the program's own code, so neither of these
// may be called inside a hook.
namespace heapscope::preload {

// Call it once the recording has begun. It sends the program's suppressions.
void find_lsan_callbacks();

// Call it before a snapshot that the program asks for, since the answer may depend on what the program has done so far.
void ask_if_leak_check_is_off();

}  // namespace heapscope::preload
