#include "readers/swift/dropped_locals.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "names/type_names.h"
#include "platform/common/idioms.h"
#include "readers/swift/images.h"
#include "snapshot/locals.h"
#include "support/text.h"
#include "symbols/swift_demangler.h"

namespace heapscope::readers::swift {
namespace {

// The function that the call before this return address reached by way of the global offset table, or 0.
uint64_t imported_callee(Heap& heap, uint64_t return_address) {
  const auto read = [&](uint64_t address, std::span<std::byte> into) { return heap.read(address, into); };
  const std::optional<uint64_t> slot = platform::slot_of_imported_callee(read, return_address);
  return slot ? heap.read<uint64_t>(*slot).value_or(0) : 0;
}

// The frames from Swift's call of exit outwards. The compiler's own call after an async main has no locals above it.
std::span<const Frame> frames_above_exit(Heap& heap) {
  for (const StoppedThread& thread : heap.process().threads) {
    const std::vector<Frame>& frames = heap.call_stack_of(thread).frames;
    const auto caller = std::find_if(frames.begin(), frames.end(), [&](const Frame& frame) {
      if (frame.module == nullptr || !has_swift_code(frame.module->file)) return false;
      const std::string_view callee = symbol_at(heap, imported_callee(heap, frame.address + 1));
      return (callee == "exit" || callee == "_exit" || callee == "_Exit") &&
             !symbol_at(heap, frame.address).starts_with("async_Main");
    });
    if (caller != frames.end()) return {caller, frames.end()};
  }
  return {};
}

// "app.Shop.open(Swift.Int) async -> ()", the same for each part and each specialisation of that function.
std::string signature_of(std::string_view symbol) {
  std::string signature = symbols::swift_signature(symbol);
  for (const std::string_view before : {"partial function for ", "> of "}) {
    if (const size_t at = signature.rfind(before); at != std::string::npos) signature.erase(0, at + before.size());
  }
  return signature;
}

// What the frames that called exit could have held.
class ExitingFrames {
 public:
  ExitingFrames(Heap& heap, std::span<const Frame> frames) : heap_(heap), caller_(*frames.front().module) {
    for (const trace::Type& type : heap.catalog().types) {
      if (type.language == kLanguage && (type.kind == "class" || type.kind == "actor")) {
        classes_.insert(names::without_arguments(type.name));
      }
    }
    for (const LoadedModule& module : heap.process().modules) modules_[module.id] = &module;
    for (const Frame& frame : frames) {
      functions_.insert(signature_of(symbol_at(heap, frame.address)));
      if (frame.module == &caller_) add_dropped_variables(frame);
    }
  }

  // An object reaches a frame either as the result of each call in between, or through some other object. Only code
  // that knows its type can take it from there, into a variable that the debug information lists.
  bool could_hold(NodeId block) {
    const trace::StackId stack = heap_.blocks()[block].stack;
    const auto [known, is_new] = dead_ends_.try_emplace(stack);
    if (is_new) known->second = module_of_dead_end(stack);
    return known->second == nullptr || (known->second == &caller_ && fits_dropped_variable(block));
  }

 private:
  void add_dropped_variables(const Frame& frame) {
    may_hold_anything_ |= !frame.module->file->has_debug_info();
    for (const Local& local : locals_of(heap_, frame)) {
      if (local.address || !local.bytes.empty()) continue;
      symbols::Die type = local.variable.type();
      if (type.tag() == DW_TAG_const_type) type = type.type();
      const std::string_view mangled = type.linkage_name().empty() ? type.name() : type.linkage_name();
      const std::string name = symbols::swift_signature(mangled);
      if (mangled.ends_with("CD")) {
        dropped_classes_.insert(name);
      } else if (!contains_any(name + ";", {"Swift.Int;", "Swift.Int32;", "Swift.Bool;", "Swift.Double;"})) {
        may_hold_anything_ = true;
      }
    }
  }

  bool fits_dropped_variable(NodeId block) const {
    if (may_hold_anything_) return true;
    constexpr int kDeepestClass = 64;
    const Metadata memory(heap_);
    uint64_t metadata = memory.word(heap_.blocks()[block].address);
    for (int depth = 0; depth < kDeepestClass && memory.kind_of(metadata) == abi::MetadataKind::kClass; ++depth) {
      if (dropped_classes_.contains(std::string(abi::TypeNamer(memory).of_metadata(metadata)))) return true;
      metadata = memory.superclass_of(metadata);
      if (metadata == 0) break;
    }
    return false;
  }

  // Whether the function can hand nothing to its caller: it has no result, and no parameter that it could write to.
  // The signature of a method does not say whether it is mutating, so only a class's will do.
  bool returns_nothing(std::string_view signature) const {
    constexpr std::string_view kNoResult = " -> ()";
    if (!signature.ends_with(kNoResult)) return false;
    signature.remove_suffix(kNoResult.size());
    const std::string_view name = signature.substr(0, signature.find_first_of("(<"));
    const std::string_view scope = name.substr(0, name.rfind('.'));
    return name.find(' ') == std::string_view::npos && !name.ends_with('.') &&
           (scope.find('.') == std::string_view::npos || classes_.contains(std::string(scope))) &&
           !contains_any(signature, {"inout ", "->", "Pointer"});
  }

  // The module of the first call on the way out from an allocation that returns nothing. Null if there is none before
  // an exiting frame.
  const LoadedModule* module_of_dead_end(trace::StackId stack) const {
    const trace::Catalog& catalog = heap_.catalog();
    for (; stack != 0; stack = catalog.stacks[stack].caller) {
      const trace::Frame& frame = catalog.frames[catalog.stacks[stack].frame];
      const auto module = modules_.find(frame.module);
      if (module == modules_.end()) continue;
      const std::string signature = signature_of(symbol_at(heap_, module->second->bias + frame.offset - 1));
      if (!signature.empty() && functions_.contains(signature)) break;
      if (returns_nothing(signature)) return module->second;
    }
    return nullptr;
  }

  Heap& heap_;
  const LoadedModule& caller_;  // of exit
  absl::flat_hash_map<trace::ModuleId, const LoadedModule*> modules_;
  absl::flat_hash_set<std::string> functions_;
  absl::flat_hash_set<std::string> classes_;
  absl::flat_hash_set<std::string> dropped_classes_;
  bool may_hold_anything_ = false;
  absl::flat_hash_map<trace::StackId, const LoadedModule*> dead_ends_;
};

std::vector<NodeId> objects_without_holder(Heap& heap, const ScannedEdges& scanned) {
  std::vector<bool> is_held(heap.blocks().size());
  for (const trace::Edge& edge : scanned.edges) is_held[edge.to] = true;
  for (const AddedEdge added : heap.added_edges()) {
    const trace::Strength strength = added.edge.strength;
    if (strength == trace::Strength::kStrong || strength == trace::Strength::kUnknown) is_held[added.edge.to] = true;
  }
  std::vector<NodeId> objects;
  for (NodeId block = 0; block < is_held.size(); block++) {
    const trace::Counts* counts = heap.counts(block);
    if (is_held[block] || counts == nullptr || counts->state != trace::ObjectState::kLive) continue;
    if (heap.catalog().types[heap.blocks()[block].type].language == kLanguage) objects.push_back(block);
  }
  return objects;
}

}  // namespace

void keep_dropped_locals(Heap& heap, const ScannedEdges& scanned) {
  const std::span<const Frame> frames = frames_above_exit(heap);
  const std::vector<NodeId> objects = frames.empty() ? std::vector<NodeId>() : objects_without_holder(heap, scanned);
  if (objects.empty()) return;
  ExitingFrames exiting(heap, frames);
  for (const NodeId object : objects) {
    if (!exiting.could_hold(object)) continue;
    heap.add_edge(heap.add_root(trace::RootKind::kStack, "locals of the callers of exit (a guess)"), 0, object, 0,
                  trace::Strength::kUnknown);
    heap.note(
        "some Swift objects that nothing points at count as reachable, since they may be locals of the code that "
        "called "
        "exit; return from main to have them judged");
  }
}

}  // namespace heapscope::readers::swift
