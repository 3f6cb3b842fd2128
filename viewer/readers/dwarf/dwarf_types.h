#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "symbols/die.h"

// Questions about a type's entry that need nothing but the entry.
namespace heapscope::readers::native {

using symbols::Die;
using symbols::Language;

Die without_aliases(Die type);  // sees through typedefs and qualifiers
bool is_pointer(const Die& type);
bool is_function_pointer(const Die& type);
Die pointee_of(const Die& pointer);
uint64_t element_count(const Die& array);  // over all dimensions; 0 if it has no bound

// Of a class or a function. Packs are left out.
std::vector<Die> type_arguments(const Die& die);
Die first_type_argument(const Die& die);
Die type_argument(const Die& die, std::string_view parameter);

std::vector<Die> parameter_types(const Die& function);  // without `this`

// A data member or a base class.
struct Member {
  Die die;
  uint64_t offset = 0;
  uint64_t bit_size = 0;    // 0 unless it is a bit field
  uint64_t bit_offset = 0;  // in the byte at `offset`
  bool is_base = false;
  std::optional<uint64_t> vtable_slot;  // of a virtual base: its offset lies this far before the vtable's address
};

std::vector<Member> members_of(const Die& record);
bool is_vtable_pointer(const Member& member);

Die method_named(const Die& record, std::string_view name);  // none if only a base has it

// Whether the class's author wrote one, and did not leave it to the compiler, delete it or hide it.
bool has_own_destructor(const Die& record);
bool has_own_copy_constructor(const Die& record);

// A Rust enum, or the state of an async function.
struct Variants {
  struct Variant {
    std::optional<uint64_t> tag;  // none for the variant whose fields make the niche
    Die member;                   // has the variant's name, and a struct of its fields as its type
  };
  std::optional<Member> tag;
  std::vector<Variant> variants;
};

std::optional<Variants> variants_of(const Die& record);

bool is_closure(const Die& type);
std::string_view capture_name(const Die& member);

}  // namespace heapscope::readers::native
