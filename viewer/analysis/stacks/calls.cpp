#include "analysis/stacks/calls.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/stacks/interpreted_code.h"
#include "analysis/stacks/wrappers.h"
#include "names/known_code.h"
#include "names/names.h"
#include "names/type_names.h"
#include "support/text.h"
#include "trace/model/generated_code.h"

namespace heapscope::analysis {
namespace {

// What a string says as a function's name, worked out once.
struct NameKind {
  FunctionId function = 0;
  CodeOwner origin = CodeOwner::kProgram;
  bool is_declared_wrapper = false;
};

int claim_to_responsibility(const Call& call) {
  if (call.frame == trace::kCutFrame) return 0;
  if (call.is_wrapper) return 1;
  return 2 + 3 * static_cast<int>(call.origin) + (call.location.function != 0) +
         (call.is_interpreted && call.origin != CodeOwner::kProgram);
}

}  // namespace

std::optional<int> folding_rank(const Call& call) {
  if (call.is_wrapper && !call.is_declared_wrapper && call.origin == CodeOwner::kProgram) return std::nullopt;
  return claim_to_responsibility(call);
}

Calls::Calls(const trace::Catalog& catalog) : catalog_(catalog), calls_(1), functions_(1) {
  std::vector<CodeOwner> modules;
  modules.reserve(catalog.modules.size());
  const InterpretedCode interpreted(catalog);
  for (const trace::Module& module : catalog.modules)
    modules.push_back(std::min(names::owner_of_module(module.path), interpreted.owner_by_folder(module.path)));
  std::vector<NameKind> names(catalog.strings.size());
  std::vector<names::AllocatorHint> hints(1);
  absl::flat_hash_map<trace::StringId, CodeOwner> sources;
  absl::flat_hash_map<std::pair<trace::StringId, trace::StringId>, NameKind> interpreted_names;

  const auto add = [&](trace::FrameId frame, const trace::Location& location) {
    NameKind unnamed;
    // Every file has a "<module>". Such a function never hands out memory, whatever it is called.
    const bool is_interpreted = interpreted.has(frame);
    NameKind& name = is_interpreted      ? interpreted_names[{location.function, location.file}]
                     : location.function ? names[location.function]
                                         : unnamed;
    if (name.function == 0) {
      const std::string short_name = names::short_function(catalog.text(location.function));
      name = {static_cast<FunctionId>(functions_.size()),
              names::owner_of_function(short_name, catalog.text(location.file)),
              location.function != 0 && std::ranges::any_of(catalog.wrappers, [&](const std::string& pattern) {
                return names::names_function(pattern, short_name);
              })};
      if (is_interpreted) name.origin = CodeOwner::kProgram;
      hints.push_back(name.is_declared_wrapper ? names::AllocatorHint::kConclusive
                      : is_interpreted         ? names::AllocatorHint::kNone
                                               : names::allocator_hint(short_name));
      functions_.push_back(calls_.size());
    }
    const auto [source, is_new] = sources.try_emplace(location.file);
    if (is_new) {
      const std::string& path = catalog.text(location.file);
      source->second = std::min(names::owner_of_source(path), interpreted.owner_by_folder(path));
    }
    // Generated code counts as the program's where it has a function's name, unlike a virtual machine's own stubs.
    const bool is_function = location.file != 0 || catalog.text(location.function).ends_with(')');
    trace::ModuleId module = catalog.frames[frame].module;
    if (!is_function && catalog.modules[module].path == trace::kGeneratedCode) module = 0;
    calls_.push_back({frame, module, location, name.function,
                      std::min({modules[module], source->second, name.origin, interpreted.owner_by_callers(frame)}),
                      false, name.is_declared_wrapper, is_interpreted});
  };
  for (trace::FrameId frame = 0; frame < catalog.frames.size(); ++frame) {
    first_call_.push_back(calls_.size());
    if (catalog.frames[frame].locations.empty()) add(frame, {});
    for (const trace::Location& location : catalog.frames[frame].locations) add(frame, location);
  }
  first_call_.push_back(calls_.size());
  const std::vector<bool> is_wrapper = find_wrappers(*this, hints);
  for (Call& call : calls_) call.is_wrapper = is_wrapper[call.function];
  find_responsible_calls();
}

std::vector<const Call*> Calls::of_stack(trace::StackId stack) const {
  std::vector<const Call*> found;
  for (; stack != 0; stack = catalog_.stacks[stack].caller) {
    for (const Call& call : of_frame(catalog_.stacks[stack].frame)) found.push_back(&call);
  }
  return found;
}

void Calls::find_responsible_calls() {
  std::vector<uint8_t> claims(calls_.size());
  std::transform(calls_.begin(), calls_.end(), claims.begin(), claim_to_responsibility);
  std::vector<uint32_t> best_of_frame(catalog_.frames.size());
  std::vector<bool> frame_declares(catalog_.frames.size());
  for (trace::FrameId frame = 0; frame < best_of_frame.size(); ++frame) {
    uint32_t first = first_call_[frame];
    for (uint32_t call = first; call < first_call_[frame + 1]; ++call) {
      if (!calls_[call].is_declared_wrapper) continue;
      first = call;
      frame_declares[frame] = true;
    }
    best_of_frame[frame] =
        std::max_element(claims.begin() + first, claims.begin() + first_call_[frame + 1]) - claims.begin();
  }
  responsible_.resize(catalog_.stacks.size());
  // A stack is settled if it has a declared wrapper, whose callees have no claim.
  const bool any_declares = std::ranges::count(frame_declares, true) != 0;
  std::vector<bool> is_settled(any_declares ? catalog_.stacks.size() : 0);
  for (trace::StackId stack = 1; stack < responsible_.size(); ++stack) {
    const auto [caller, frame] = catalog_.stacks[stack];
    const uint32_t inner = best_of_frame[frame], outer = responsible_[caller];
    responsible_[stack] = claims[inner] >= claims[outer] ? inner : outer;
    if (!any_declares) continue;
    if (is_settled[caller]) responsible_[stack] = outer;
    is_settled[stack] = is_settled[caller] || frame_declares[frame];
  }
}

std::string Calls::function_name(FunctionId function) const {
  const Call& call = first_call_of(function);
  if (call.location.function != 0) return names::without_abi_tags(catalog_.text(call.location.function));
  if (call.frame == trace::kCutFrame) return function == 0 ? "(no stack)" : "(stack cut short)";
  const uint64_t offset = catalog_.frames[call.frame].offset;
  if (call.module == 0) return fmt::format("{:#x}", offset);
  return fmt::format("{}+{:#x}", base_name(catalog_.modules[call.module].path), offset);
}

std::string Calls::stable_name(FunctionId function) const {
  const Call& call = first_call_of(function);
  if (call.location.function == 0 && call.frame != trace::kCutFrame) {
    return fmt::format("(unnamed in {})",
                       call.module == 0 ? "no module" : base_name(catalog_.modules[call.module].path));
  }
  return names::short_function(function_name(function));
}

}  // namespace heapscope::analysis
