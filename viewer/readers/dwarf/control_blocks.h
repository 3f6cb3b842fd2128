#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string_view>

#include "readers/dwarf/type_table.h"

namespace heapscope::readers::native {

struct Counted;
struct Vtable;

enum class ControlKind : uint8_t {
  kInPlace,  // make_shared
  kPointer,  // the object has a block of its own
  kArray,    // make_shared<T[]>: the control block follows the elements
};

// One class of control block of std::shared_ptr, or of boost::shared_ptr, which has libstdc++'s counts.
struct ControlLayout {
  ControlKind kind = ControlKind::kInPlace;
  bool is_libcxx = false;
  std::string_view pointer_name = "std::shared_ptr";
  NativeType* type = nullptr;    // the class itself; null without debug information
  NativeType* object = nullptr;  // likewise
  uint64_t offset = 0;           // of the object, of the pointer to it, or of the array's count; 0 if unknown
};

std::optional<ControlLayout> control_layout(TypeTable& types, std::string_view class_name, NativeType* type);
trace::TypeId control_block_id(TypeTable& types, const ControlLayout& layout = {});

// Finds the objects of std::shared_ptr in one snapshot. Run-time type information is enough for names and counts.
class ControlBlocks {
 public:
  explicit ControlBlocks(Walk& walk) : walk_(walk) {}

  // Registers the control block at this address with the CountChecker, if it is one and fills a block or ends an array.
  const Counted* find(uint64_t address);
  // make_shared<T[]> allocates as many more elements as its control block needs.
  void find_after_elements(const trace::Block& block, uint64_t element_size);

 private:
  struct Class {
    std::optional<ControlLayout> layout;
    bool deletes = true;  // a custom deleter may leave the object alone
    bool is_array = false;
    std::string object_name;
    trace::TypeId object_id = 0;
  };

  Class& class_of(Vtable& vtable, NodeId block);
  trace::TypeId object_id(Class& control);
  void adopt_separate_object(Class& control, Counted& counted);

  Walk& walk_;
  absl::flat_hash_map<const Vtable*, Class> classes_;
};

}  // namespace heapscope::readers::native
