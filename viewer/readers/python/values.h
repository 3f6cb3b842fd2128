#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "readers/python/interpreter.h"

namespace heapscope::readers::python {

// The entries of a dict, or the attributes of an instance, as the addresses of their pointers.
struct Entries {
  uint64_t count = 0;  // with the deleted ones, whose pointers are null
  uint64_t first_key = 0, key_stride = 0;
  uint64_t first_value = 0, value_stride = 0;
  bool is_split = false;  // the values are an array of their own, and other instances share the keys

  uint64_t key_slot(uint64_t index) const { return first_key + index * key_stride; }
  uint64_t value_slot(uint64_t index) const { return first_value + index * value_stride; }
};

// Reads what strings, tuples and dicts contain, and changes nothing in the graph.
class Values {
 public:
  Values(Heap& heap, const Interpreter& interpreter) : heap(heap), interpreter(interpreter) {}

  uint64_t word(uint64_t address) const { return word_at(heap, address); }
  uint64_t type_of(uint64_t object) const { return word(object + cpython::kObjectType); }
  uint8_t string_state(uint64_t string) const { return word(string + cpython::kStringState); }

  // In UTF-8. Empty for anything but a string that is short enough for a name or a path.
  std::string text(uint64_t string) const;

  // The slots of its items; none if they would not lie in its block.
  Range tuple_items(uint64_t tuple) const;

  // `values` is a PyDictValues, or 0 for a table that has its own. Nothing if the table is not sound.
  std::optional<Entries> entries_of_keys(uint64_t keys, uint64_t values) const;
  std::optional<Entries> entries_of_dict(uint64_t dict) const;
  uint64_t look_up(uint64_t dict, std::string_view key) const;  // 0 if it has none

  // Whether the range lies in one block or, if it starts in none, has a size that a static object may have.
  bool lies_in_one_piece(uint64_t address, uint64_t count, uint64_t stride) const;

  Heap& heap;
  const Interpreter& interpreter;
};

// Whether a source file or an extension is the interpreter's or an installed package's.
bool is_installed(std::string_view path);

}  // namespace heapscope::readers::python
