#include "readers/python/leftovers.h"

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

class Leftovers {
 public:
  Leftovers(Objects& objects, ScannedEdges& scanned)
      : objects_(objects), heap_(objects.heap), set_up_(heap_.catalog()), pointers_(heap_.blocks().size()) {
    for_each_edge(heap_, scanned, [&](NodeId from, const trace::Edge& edge, uint64_t) {
      pointers_[edge.to] += edge.strength != Strength::kWeak;
      if (is_start_of_thread(from, edge.to)) start_records_.push_back(from);
    });
  }

  void set_apart() {
    for (NodeId node = 0; node < heap_.blocks().size(); ++node) {
      if (set_up_.contains(heap_.blocks()[node].stack)) heap_.set_runtime_owned(node);
    }
    for (const NodeId record : start_records_) heap_.set_runtime_owned(record);
    const bool has_abandoned_frames = find_abandoned_frames();
    if (has_abandoned_frames) {
      heap_.note(
          "Python abandoned the frames of a thread, as it does with a daemon at exit, so a missing Py_DECREF "
          "cannot be told from their references and is not reported");
    }
    objects_.for_each([&](const Object& object) {
      if (has_surplus(object) && (has_abandoned_frames || is_definition(object))) heap_.set_runtime_owned(object.node);
    });
    const auto is_package = [&](const LoadedModule& module) {
      return module.file->path().find("-packages/") != std::string::npos;
    };
    if (std::ranges::any_of(heap_.process().modules, is_package)) set_constants_apart();
  }

 private:
  bool has_surplus(const Object& object) const {
    const trace::Counts* counts = heap_.counts(object.node);
    return counts != nullptr && counts->state == trace::ObjectState::kLive && counts->strong > pointers_[object.node];
  }

  // The record with which the interpreter starts a thread is never freed if it ends that thread by force.
  bool is_start_of_thread(NodeId from, NodeId to) const {
    return objects_.in_block(to).is(Kind::kMethod) && from < heap_.blocks().size() && !objects_.in_block(from) &&
           heap_.catalog().types[heap_.blocks()[to].type].name == "method Thread._bootstrap";
  }

  // Every thread of the threading module has a frame of this function, which has a reference to it.
  bool find_abandoned_frames() const {
    bool found = false;
    objects_.for_each([&](const Object& object) {
      found |=
          object.is(Kind::kFunction) && has_surplus(object) &&
          objects_.text(objects_.word(object.address + cpython::kFunctionQualifiedName)) == "Thread._bootstrap_inner";
    });
    return found;
  }

  // Extensions seldom give back what they have defined or imported, since that lives until the end anyway.
  bool is_definition(const Object& object) const {
    if (object.is(Kind::kModule) || object.is(Kind::kCode)) return true;
    if (!objects_.is_finalized()) return false;
    if (!object.is(Kind::kFunction)) return object.is(Kind::kType);
    const uint64_t code = objects_.word(object.address + cpython::kFunctionCode);
    return is_installed(objects_.text(objects_.word(code + objects_.interpreter.layout->code.file)));
  }

  // A number, a text, or a tuple of those and of libraries' objects that are no containers.
  bool is_constant(const Object& object, int depth = 0) {
    constexpr int kDeepestTuple = 4;
    constexpr uint64_t kLongestTuple = 64;
    const trace::Block& block = heap_.blocks()[object.node];
    if (object.is(Kind::kType) || (block.flags & trace::kRuntimeOwned) != 0) return true;
    if (block.stack != 0 || block.size > cpython::Pool::kLargestBlock || !heap_.catalog().types[block.type].is_library)
      return false;
    if (object.is(Kind::kNumber) || object.is(Kind::kString) || object.is(Kind::kBytes)) return true;
    if (!object.is(Kind::kTuple)) return depth > 0 && (object.is(Kind::kOther) || object.is(Kind::kCode));
    const Range items = objects_.tuple_items(object.address);
    if (depth == kDeepestTuple || items.size() > kLongestTuple * kWordSize) return false;
    for (uint64_t slot = items.begin; slot < items.end; slot += kWordSize) {
      if (const Object item = objects_.at(objects_.word(slot)); item && !is_constant(item, depth + 1)) return false;
    }
    return true;
  }

  // The extensions of packages lose some constants as they are imported. Without a stack, only their number tells
  // those from what a function loses in each call.
  void set_constants_apart() {
    constexpr size_t kFewestOfLeak = 100;
    absl::flat_hash_map<const Class*, std::vector<NodeId>> constants;
    objects_.for_each([&](const Object& object) {
      const bool is_open = (heap_.blocks()[object.node].flags & trace::kRuntimeOwned) == 0;
      if (is_open && pointers_[object.node] == 0 && has_surplus(object) && is_constant(object))
        constants[object.its_class].push_back(object.node);
    });
    for (const auto& [its_class, nodes] : constants) {
      if (nodes.size() >= kFewestOfLeak) continue;
      for (const NodeId node : nodes) heap_.set_runtime_owned(node);
    }
  }

  Objects& objects_;
  Heap& heap_;
  SetUpStacks set_up_;
  std::vector<uint32_t> pointers_;  // to each block
  std::vector<NodeId> start_records_;
};

}  // namespace

void set_leftovers_apart(Objects& objects, ScannedEdges& scanned) { Leftovers(objects, scanned).set_apart(); }

}  // namespace heapscope::readers::python
