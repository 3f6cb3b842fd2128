#pragma once

#include <csignal>

#include "system/kernel.h"

// A snapshot of a process that dies of a crash. Wherever the program leaves such a signal to its default action, a
// handler replaces that action: it asks for the snapshot, and then lets the same signal end the process. The program's
// own handlers, and SIG_IGN, reach the kernel unchanged. exec turns any handler into the default, as it should be.
namespace heapscope::preload {

inline constexpr int kCrashSignals[] = {SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGFPE, SIGTRAP};

void watch_for_crashes();
bool is_watched_signal(int signal);

// Each does nothing unless the signal's action is, as far as the program knows, the default.
void stand_in_for_default(int signal);
void restore_default(int signal);

bool is_crash_handler(const void* handler);
KernelSignalAction replaced_default(int signal);  // with the flags and the mask that the program gave it

// Untraced, a crash would have ended this thread by now. So it must not end the process in another way, or call exec.
void yield_to_crash();

}  // namespace heapscope::preload
