#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtimes/common/known_types.h"
#include "system/linker.h"

// The replacements for the Swift runtime's entry points. install.cpp puts them in place.
namespace heapscope::preload::swift {

extern KnownTypes known_types;

// Each is named after a pointer through which the runtime itself calls, so these hooks see every call.
extern const Redirection kAllocationPointer;
extern const Redirection kRetainPointer;
std::span<const Redirection> other_count_pointers();

// Functions that change a strong count without passing one of those pointers.
std::span<const Redirection> count_functions();

}  // namespace heapscope::preload::swift
