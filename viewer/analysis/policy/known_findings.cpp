#include "analysis/policy/known_findings.h"

#include <algorithm>

#include "support/text.h"

namespace heapscope::analysis {
namespace {

// Each pattern that is given has to match. An entry must cover no block that a program could be expected to free.
struct KnownFinding {
  std::string_view reason;
  std::string_view type;
  std::string_view module;  // of the allocating call
  std::string_view caller;  // a function below that call, with none of the program's between them
};

constexpr KnownFinding kKnownFindings[] = {
    {.reason = "XCTest keeps each test and its result until the runner exits", .type = "XCTest.XCTest*Run"},
    {.reason = "a system library makes it once, and loses it when it is unloaded, as Mesa's drivers do",
     .module = "*/lib/*.so*",
     .caller = "*pthread_once*"},
    {.reason = "the linker leaves its tables to the end of its process", .module = "/usr/bin/*ld.gold"},
    {.reason = "Swift's compiler drops its description of the target after each query",
     .type = "clang::targets::*TargetInfo*",
     .module = "*swift*"},
    {.reason = "Swift's build system keeps its rules until the build ends", .type = "llbuildSwift.Wrapper<*"},
};

bool has_caller(const Calls& calls, trace::StackId stack, std::string_view pattern) {
  for (const Call* call : calls.of_stack(stack)) {
    if (call->origin == CodeOwner::kProgram) break;
    if (glob_matches(pattern, calls.catalog().text(call->location.function))) return true;
  }
  return false;
}

}  // namespace

const Call& allocating_call(const Calls& calls, trace::StackId stack) {
  const std::vector<const Call*> all = calls.of_stack(stack);
  const auto is_in_c_library = [&](const Call* call) {
    return names::is_file_of(names::Library::kC, calls.catalog().modules[call->module].path);
  };
  auto found = std::ranges::find_if(
      all, [](const Call* call) { return call->module != 0 && call->origin != CodeOwner::kRuntime; });
  if (found == all.end()) found = std::ranges::find_if_not(all, is_in_c_library);
  return found != all.end() ? **found : calls.responsible(stack);
}

std::string_view known_reason(const Calls& calls, trace::StackId stack, trace::TypeId type) {
  const trace::Catalog& catalog = calls.catalog();
  for (const KnownFinding& known : kKnownFindings) {
    if (!known.type.empty() && !glob_matches(known.type, catalog.types[type].name)) continue;
    if (!known.module.empty() &&
        !glob_matches(known.module, catalog.modules[allocating_call(calls, stack).module].path))
      continue;
    if (known.caller.empty() || has_caller(calls, stack, known.caller)) return known.reason;
  }
  return "";
}

}  // namespace heapscope::analysis
