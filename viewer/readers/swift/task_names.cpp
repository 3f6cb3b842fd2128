#include "readers/swift/task_names.h"

#include <fmt/core.h>

#include <algorithm>

#include "names/known_code.h"
#include "names/names.h"
#include "readers/swift/descriptions.h"
#include "readers/swift/runtime_blocks.h"
#include "support/text.h"
#include "trace/model/suspended.h"

namespace heapscope::readers::swift {
namespace {

// The function that a forwarder or a copy stands for.
std::string written_name(std::string_view function) {
  for (const std::string_view made_up : {"partial apply for ", "specialized "}) {
    if (function.starts_with(made_up)) function.remove_prefix(made_up.size());
  }
  return names::short_function(function);
}

}  // namespace

const TaskNames::Place& TaskNames::place_at(uint64_t address) {
  const auto [entry, is_new] = places_.try_emplace(address);
  Place& place = entry->second;
  const LoadedModule* module = is_new ? heap_.module_at(address) : nullptr;
  if (module == nullptr) return place;

  std::vector<symbols::SourceLocation> calls = module->file->locate(address - module->bias + 1);
  for (symbols::SourceLocation& call : calls) call.function = written_name(call.function);
  if (!calls.empty()) place.outer = calls.back();
  if (place.outer.function.empty()) {
    place.outer.function = fmt::format("{}+{:#x}", file_name(*module), address - module->bias);
  }
  const auto written = std::find_if(calls.begin(), calls.end(), [](const symbols::SourceLocation& call) {
    return is_in_source(call) && names::owner_of_function(call.function) == names::CodeOwner::kProgram;
  });
  const bool is_inlined = written != calls.end() && written + 1 != calls.end();
  place.inner = is_inlined ? *written : place.outer;

  // The standard library's generic code is compiled into the program, and its symbols start with these letters.
  const std::string_view symbol = symbol_at(heap_, address);
  const bool is_generic = written == calls.end() && (symbol.starts_with("$ss") || symbol.starts_with("$sS"));
  if (contains_any(place.outer.function, {"thunk ", "protocol witness "}) || symbol.starts_with("_Z")) {
    if (is_inlined) place = {Place::Owner::kProgram, place.inner, place.inner};
  } else {
    place.owner = is_generic || heap_.is_library(*module) ? Place::Owner::kLibrary : Place::Owner::kProgram;
  }
  return place;
}

trace::TypeId TaskNames::of_suspended(std::span<const uint64_t> resumers, bool is_queued) {
  const Place *innermost = nullptr, *outermost = nullptr;
  for (const uint64_t resumer : resumers) {
    const Place& place = place_at(resumer);
    if (place.owner == Place::Owner::kCompiler || (innermost != nullptr && place.owner < innermost->owner)) continue;
    if (innermost == nullptr || place.owner > innermost->owner) innermost = &place;
    outermost = &place;
  }
  std::string name = is_queued ? "queued task" : "suspended task";
  symbols::SourceLocation site;
  if (innermost != nullptr) {
    site = innermost->inner;
    name = fmt::format("task {}, {}", outermost->outer.function, is_queued ? "queued" : "waiting");
    if (site.function != outermost->outer.function) name += " in " + site.function;
    if (is_in_source(site)) name += fmt::format(" at {}:{}", base_name(site.file), site.line);
  }
  const trace::TypeId id = task_type(heap_.catalog(), name);
  if (heap_.catalog().types[id].kind != trace::kSuspendedKind) {
    trace::Type& type = heap_.catalog().edit_type(id);
    type.kind = trace::kSuspendedKind;
    if (is_in_source(site)) {
      type.file = site.file;
      type.line = site.line;
    }
  }
  return id;
}

trace::TypeId TaskNames::of_running(uint64_t entry) {
  const Place& place = place_at(entry);
  const bool is_named = place.owner != Place::Owner::kCompiler;
  return task_type(heap_.catalog(), is_named ? fmt::format("task {}, running", place.outer.function) : "running task");
}

trace::TypeId TaskNames::of_finished() { return task_type(heap_.catalog(), "finished task"); }

}  // namespace heapscope::readers::swift
