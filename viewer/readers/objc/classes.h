#pragma once

#include <absl/container/node_hash_map.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "abi/objc.h"
#include "readers/common/reader.h"
#include "readers/objc/encoding.h"

namespace heapscope::readers::objc {

inline constexpr std::string_view kLanguage = "Objective-C";
using protocol::objc::kHeaderSize;

// It tests for the same symbol as the hooks do.
inline bool is_objfw_runtime(const LoadedModule& module) {
  return module.file->find_symbol(protocol::objc::kSignOfObjfw) &&
         !module.file->find_symbol(protocol::objc::kSignOfLibobjc2);
}

struct Ivar {
  std::string name;
  EncodedType type;
  uint64_t offset = 0;
  trace::Strength strength = trace::Strength::kNone;
  std::string declared_in;
  trace::StringId field = 0;
};

struct Class {
  std::string name;
  uint64_t address = 0;
  const Class* superclass = nullptr;
  uint64_t instance_size = 0;
  std::vector<Ivar> ivars;  // inherited ones first
  bool is_objfw = false;
  bool uses_arc = false;
  bool is_library = false;        // Foundation's or ObjFW's own
  bool overrides_retain = false;  // so a reference to an instance need not be part of its count

  bool is_a(std::string_view ancestor) const;
  const Ivar* ivar(std::string_view wanted) const;
};

// The classes of one stopped process, read from the runtime's tables on first use.
class Classes {
 public:
  explicit Classes(Heap& heap) : heap_(heap) {}

  const Class* at(uint64_t address, int depth = 0);  // null if there is no class

  // The class of the instance in a block, or null if it holds none.
  const Class* of_block(NodeId block);

  // The strength of an edge from a slot that would own any ordinary object.
  trace::Strength owning(uint64_t value);

  // From the first to the last method that the class itself defines, for instances or for the class.
  Range code_of(const Class& type);

  void describe(const Class& type, uint64_t header_size, trace::TypeId id);

 private:
  void read_own_ivars(Class& type, uint64_t address);
  void learn_from_arc(Class& type, uint64_t address, std::span<Ivar> own);
  void learn_from_setters(uint64_t address, std::span<Ivar> own);

  Heap& heap_;
  absl::node_hash_map<uint64_t, std::optional<Class>> classes_;
};

}  // namespace heapscope::readers::objc
