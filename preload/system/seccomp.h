#pragma once

#include <linux/filter.h>

#include <atomic>
#include <cstdint>
#include <span>

// The seccomp filters that the process is under. The library runs each of its system calls through them first, and
// leaves out one that they would kill for. A filter of one thread is taken to hold for all.
//
// They are kept as the text of an environment variable, which carries them across exec. Each filter is a mark, and
// then each byte of its instructions as two letters:
//
//   HEAPSCOPE_SECCOMP=+caaa...-gaaa...+      in force, refused by the kernel, and one that is known to be harmless
namespace heapscope::preload {

inline constexpr char kSeccompVariable[] = "HEAPSCOPE_SECCOMP";

extern std::atomic<bool> has_seccomp_filters;

// Whether a filter answers this call with a signal. A filter that only makes the call fail does no harm.
bool seccomp_punishes(long number, const long (&arguments)[6]);

// Call it before the kernel gets the filter. Returns what `withdraw_seccomp_filter` takes if the kernel refuses it.
char* add_seccomp_filter(std::span<const sock_filter> filter);
void withdraw_seccomp_filter(char* filter);

// Allows nothing but `write`. It stands for the strict mode, and for a filter that is not known exactly.
std::span<const sock_filter> strictest_seccomp_filter();

uint32_t seccomp_filter_count();
char* seccomp_variable();  // "NAME=value"

// Takes the variable's value, or null. Call it before any system call.
void inherit_seccomp_filters(const char* value);

}  // namespace heapscope::preload
