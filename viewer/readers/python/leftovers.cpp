#include "readers/python/leftovers.h"

#include <filesystem>

#include "readers/python/all_edges.h"

namespace heapscope::readers::python {
namespace {

// Whether stacks are those of the interpreter's start or of an import, with no line of the program's own below that.
class SetUpStacks {
 public:
  explicit SetUpStacks(const trace::Catalog& catalog) : catalog_(catalog), answers_(catalog.stacks.size()) {
    answers_[0] = kNo;
  }

  bool contains(trace::StackId stack) {
    trace::StackId decided = stack;
    for (; answers_[decided] == kOpen; decided = catalog_.stacks[decided].caller) {
      if ((answers_[decided] = answer_of(catalog_.stacks[decided].frame)) != kOpen) break;
    }
    for (; stack != decided; stack = catalog_.stacks[stack].caller) answers_[stack] = answers_[decided];
    return answers_[decided] == kYes;
  }

 private:
  enum Answer : uint8_t { kOpen, kYes, kNo };

  Answer answer_of(trace::FrameId frame) const {
    for (const trace::Location& location : catalog_.frames[frame].locations) {
      const std::string& function = catalog_.text(location.function);
      const std::string& file = catalog_.text(location.file);
      if (file.starts_with("<frozen importlib") || function.starts_with("PyInit_") || function == "PyModule_ExecDef" ||
          function.starts_with("Py_Initialize")) {
        return kYes;
      }
      if (file.ends_with(".py") && !is_installed(file)) return kNo;
    }
    return kOpen;
  }

  const trace::Catalog& catalog_;
  std::vector<Answer> answers_;  // by stack
};

bool is_of_package(symbols::ModuleFile& file) { return file.path().find("-packages/") != std::string::npos; }

bool is_own_extension(symbols::ModuleFile& file) {
  const std::string name = std::filesystem::path(file.path()).filename();
  return !is_installed(file.path()) && file.find_symbol("PyInit_" + name.substr(0, name.find('.')));
}

class Leftovers {
 public:
  Leftovers(Objects& objects, ScannedEdges& scanned)
      : objects_(objects), heap_(objects.heap), blocks_(heap_.blocks()), facts_(blocks_.size()) {
    for_each_edge(heap_, scanned, [&](NodeId from, const trace::Edge& edge, uint64_t slot) {
      if (edge.strength == Strength::kWeak) return;
      Facts& target = facts_[edge.to];
      const bool is_only_holder = from < blocks_.size() && (target.pointers == 0 || target.only_holder == from);
      target.only_holder = is_only_holder ? from : kNoNode;
      ++target.pointers;
      target.stale_pointers += objects_.is_finalized() && is_unproven(edge) && is_transient(heap_, from, slot);
      if (from < blocks_.size() && !objects_.in_block(from) && function_of(objects_.in_block(edge.to)))
        callers_.emplace_back(from, edge.to);
    });
  }

  void set_apart() {
    constexpr uint64_t kLargestDefinition = 1 << 15;
    SetUpStacks set_up(heap_.catalog());
    for (NodeId node = 0; node < blocks_.size(); ++node) {
      if (set_up.contains(blocks_[node].stack)) {
        if (!may_be_reused(objects_.in_block(node))) heap_.set_runtime_owned(node);
        pass_up(node, kSetUp);
      } else if (!is_walked(blocks_[node]) || blocks_[node].size > kLargestDefinition ||
                 is_programs(objects_.in_block(node))) {
        pass_up(node, kProgram);
      }
    }
    const bool has_abandoned_frames = find_abandoned_frames();
    objects_.for_each([&](const Object& object) {
      if (has_surplus(object) && (has_abandoned_frames || is_kept_on_purpose(object)))
        heap_.set_runtime_owned(object.node);
    });
    set_undated_apart();
  }

 private:
  enum Origin : uint8_t { kSetUp = 1, kProgram = 2 };

  struct Facts {
    uint32_t pointers = 0;
    uint32_t stale_pointers = 0;  // those of them that a thread may have left behind
    NodeId only_holder = kNoNode;
    uint8_t origins = 0;  // of the block, and of all that it alone holds
  };

  // A small object has no stack, but its parts may say where it comes from.
  void pass_up(NodeId node, Origin origin) {
    for (; node != kNoNode && (facts_[node].origins & origin) == 0; node = facts_[node].only_holder)
      facts_[node].origins |= origin;
  }

  bool is_programs(const Object& object) const {
    return object && !heap_.catalog().types[blocks_[object.node].type].is_library;
  }

  bool exceeds(const Object& object, uint32_t pointers) const {
    const trace::Counts* counts = object ? heap_.counts(object.node) : nullptr;
    return counts != nullptr && counts->state == trace::ObjectState::kLive && counts->strong > pointers;
  }
  bool has_surplus(const Object& object) const { return exceeds(object, facts_[object.node].pointers); }

  // Free lists give the blocks of dead objects to new ones, which then have the old stack. This is assumed only of
  // objects that cannot be part of a retain cycle.
  bool may_be_reused(const Object& object) const {
    if (!object || !object.its_class->is_builtin) return false;
    if (object.is(Kind::kNumber)) return facts_[object.node].only_holder != kNoNode;
    return (object.is(Kind::kList) || object.is(Kind::kDict) || object.is(Kind::kTuple)) && has_surplus(object);
  }

  Object function_of(const Object& callable) const {
    const Object function = callable.is(Kind::kMethod)
                                ? objects_.at(objects_.word(callable.address + cpython::kMethodOfFunction))
                                : callable;
    return function.is(Kind::kFunction) ? function : Object{};
  }

  // A frame has a reference to its function and another to its code. Whatever else holds a function has only the first.
  bool has_abandoned_frame(const Object& function) const {
    const auto lacks_holder = [&](const Object& object) {
      return object && exceeds(object, facts_[object.node].pointers - facts_[object.node].stale_pointers);
    };
    return function.is(Kind::kFunction) && lacks_holder(function) &&
           lacks_holder(objects_.at(objects_.word(function.address + cpython::kFunctionCode)));
  }

  // The interpreter's end and a fork drop the frames of other threads without giving their references back.
  bool find_abandoned_frames() {
    bool found = false;
    objects_.for_each([&](const Object& object) { found |= has_abandoned_frame(object); });
    if (!found) return false;
    heap_.note(
        "Python abandoned the frames of a thread, as it does with a daemon at exit, so a missing Py_DECREF "
        "cannot be told from their references and is not reported");
    // Nor is the record freed with which such a thread was started.
    for (const auto& [record, callable] : callers_) {
      if (has_abandoned_frame(function_of(objects_.in_block(callable)))) heap_.set_runtime_owned(record);
    }
    return true;
  }

  bool is_kept_on_purpose(const Object& object) const {
    // Its callback drops the reference when the target dies. That is how binding libraries watch an object.
    if (object.is(Kind::kWeakReference)) return objects_.word(object.address + cpython::kWeakCallback) != 0;
    // Extensions seldom give back what they have defined, named or imported, since that lives until the end anyway.
    if (object.is(Kind::kModule) || object.is(Kind::kCode)) return true;
    if (object.is(Kind::kString)) return (objects_.string_state(object.address) & cpython::kStringInterning) != 0;
    if (!objects_.is_finalized()) return false;
    if (object.is(Kind::kFunction)) {
      const uint64_t code = objects_.word(object.address + cpython::kFunctionCode);
      return is_installed(objects_.text(objects_.word(code + objects_.interpreter.layout->code.file)));
    }
    const bool is_callable = objects_.word(object.its_class->address + cpython::kTypeCall) != 0;
    return object.is(Kind::kType) || (is_callable && !object.its_class->is_standard && !is_programs(object));
  }

  size_t count_modules(bool (*is_wanted)(symbols::ModuleFile&)) const {
    return std::ranges::count_if(heap_.process().modules,
                                 [&](const LoadedModule& one) { return is_wanted(*one.file); });
  }

  // The standard modules lose an object or two as they are imported, and a package's extension may lose dozens. Where
  // no stack says when a block was made, only the number of similar blocks distinguishes those from what a function
  // loses in each call.
  void set_undated_apart() {
    const size_t fewest_of_leak = 3 + 50 * count_modules(is_of_package);
    struct Alike {
      size_t unheld = 0;
      std::vector<NodeId> undated;
    };
    absl::flat_hash_map<std::pair<trace::TypeId, uint64_t>, Alike> orphans;
    for (NodeId node = 0; node < blocks_.size(); ++node) {
      const trace::Block& block = blocks_[node];
      const Facts& facts = facts_[node];
      const Object object = objects_.in_block(node);
      const bool is_orphan =
          object ? has_surplus(object) : facts.pointers == 0 && (block.flags & trace::kPoolBlock) != 0;
      if (is_orphan && facts.origins == kSetUp) heap_.set_runtime_owned(node);
      if (!is_orphan || (block.flags & trace::kRuntimeOwned) != 0) continue;
      Alike& alike = orphans[{block.type, object ? 0 : block.size}];
      alike.unheld += facts.pointers == 0;
      if (facts.origins != kProgram) alike.undated.push_back(node);
    }
    bool has_guessed = false;
    for (const auto& [kind, alike] : orphans) {
      if (alike.unheld >= fewest_of_leak) continue;
      for (const NodeId node : alike.undated) {
        heap_.set_runtime_owned(node);
        has_guessed |= is_walked(blocks_[node]) && facts_[node].pointers == 0;
      }
    }
    if (has_guessed && count_modules(is_own_extension) != 0) {
      heap_.note(
          "a few small Python objects that nothing holds are taken for what modules lose as they are imported; "
          "record with PYTHONMALLOC=malloc to be sure");
    }
  }

  Objects& objects_;
  Heap& heap_;
  std::span<const trace::Block> blocks_;
  std::vector<Facts> facts_;                        // by block
  std::vector<std::pair<NodeId, NodeId>> callers_;  // plain blocks, and the functions or methods that they point at
};

}  // namespace

void set_leftovers_apart(Objects& objects, ScannedEdges& scanned) { Leftovers(objects, scanned).set_apart(); }

}  // namespace heapscope::readers::python
