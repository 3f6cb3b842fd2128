#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "readers/swift/instances.h"

namespace heapscope::readers::swift {

struct Reference {
  NodeId holder = trace::kNoNode;  // none for a global variable
  uint64_t slot = 0;
  uint64_t word = 0;  // without the tag of an enum around it
  trace::StringId field = 0;
  trace::Strength strength = trace::Strength::kStrong;
  uint64_t function = 0;                 // if it is a closure's context
  const Type* buffer_pointer = nullptr;  // if it is the address in one
};

// Finds the references in values, and explains the words that a value does not use. Integers stay unexplained, since
// one may be an address.
class ReferenceFinder {
 public:
  ReferenceFinder(Heap& heap, Layouts& layouts, std::function<void(const Reference&)> found)
      : heap_(heap), layouts_(layouts), found_(std::move(found)) {}

  // A thread may be filling the unused parts of an object that is `in_use`. Where references go, those are left to the
  // word scan.
  void in_object(const Instance& instance, NodeId object, bool in_use);
  void in_value(NodeId holder, const ValueLayout& layout, uint64_t address, trace::StringId path = 0);
  void add(const Reference& reference) { found_(reference); }  // one that no layout describes

 private:
  // A copy of a value, and where it lies in the process.
  struct Value {
    uint64_t address;
    std::span<uint8_t> bytes;

    Value at(uint64_t offset) const { return {address + offset, bytes.subspan(offset)}; }
    uint64_t word(uint64_t offset = 0) const;
  };

  void read_and_walk(const ValueLayout& layout, uint64_t address, trace::StringId path);
  void walk(const ValueLayout& layout, Value value, trace::StringId path);
  void walk_member(const ValueLayout& owner, const Member& member, Value value, trace::StringId path);
  void walk_existential(Value value, trace::StringId path);
  void walk_string(const Instance& storage, Range block);
  void walk_array(const Instance& storage, Range block);
  void walk_hash_table(const Instance& storage, Range block);
  void unused(uint64_t address, uint64_t size, bool is_for_references = true);
  trace::StringId joined(trace::StringId path, const std::string& name);

  Heap& heap_;
  Layouts& layouts_;
  std::function<void(const Reference&)> found_;
  NodeId holder_ = trace::kNoNode;
  const Type* buffer_pointer_ = nullptr;  // that the walk is inside
  bool in_use_ = false;
  int depth_ = 0;
  std::vector<uint8_t> copy_;
  ElementNames elements_{heap_.catalog()};
  absl::flat_hash_map<std::pair<trace::StringId, const std::string*>, trace::StringId> paths_;
};

}  // namespace heapscope::readers::swift
