#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "symbols/module_file.h"

// Swift's symbols are demangled by a toolchain's own library, which is loaded when the first of them is met. It comes
// from the toolchain of a traced program's runtime, or else from that of the swiftc on PATH. Thread-safe.
namespace heapscope::symbols {

// For each module of a running program. Paths from a trace or a core must never be passed.
void offer_swift_runtime(const std::string& module_path);

bool can_demangle_swift();

// Nothing if it is no Swift symbol, or there is no toolchain.
std::optional<std::string> demangle_swift(std::string_view symbol);

// A waiting caller is known by the start of the part that resumes it. The line of the await comes after that part's
// prologue. For any other function, this is its start.
uint64_t await_in(const Symbol& function);

// The name in full, with modules and types, as in "app.open(Swift.Int) -> ()". Empty where demangle_swift gives
// nothing.
std::string swift_signature(std::string_view symbol);

}  // namespace heapscope::symbols
