#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace heapscope::symbols {

enum class Language : uint8_t { kC, kCpp, kRust, kOther };  // Objective-C counts as C

// One entry of the debug information, or none. Attributes are also looked for in the entry's declaration and abstract
// origin. Every function may be called on an empty Die, and gives an empty answer.
class Die {
 public:
  class Iterator;
  struct Children;

  Die() = default;
  // dwz's partial units name no language. They have that of the unit from which they were reached.
  explicit Die(const Dwarf_Die& die, Language reached_from = Language::kCpp) : die_(die), reached_from_(reached_from) {}

  explicit operator bool() const { return die_.addr != nullptr; }
  const void* key() const { return die_.addr; }  // unique among all open files; grows in the order of a unit
  Dwarf_Die* get() const { return &die_; }

  int tag() const { return *this ? dwarf_tag(&die_) : 0; }
  std::string_view name() const { return text(DW_AT_name); }
  std::string_view linkage_name() const;
  Die type() const { return reference(DW_AT_type); }
  bool is_declaration() const { return has_own(DW_AT_declaration); }
  bool is_record() const;  // a struct, class or union

  bool has_own(unsigned attribute) const { return *this && dwarf_hasattr(&die_, attribute); }
  std::string_view text(unsigned attribute) const;
  std::optional<uint64_t> number(unsigned attribute) const;
  Die reference(unsigned attribute) const;
  std::span<const Dwarf_Op> expression(unsigned attribute) const;
  std::string file(unsigned attribute) const;  // DW_AT_decl_file or DW_AT_call_file

  Die declaration() const;  // the entry that stands in the scope that the source gave it
  Die unit() const;
  Language language() const;
  Children children() const;

 private:
  Dwarf_Attribute* find(unsigned attribute, Dwarf_Attribute& storage) const;

  mutable Dwarf_Die die_{};  // libdw caches the abbreviation in it
  Language reached_from_ = Language::kCpp;
};

class Die::Iterator {
 public:
  explicit Iterator(const Die& die) : die_(die) {}
  const Die& operator*() const { return die_; }
  void operator++() {
    if (dwarf_siblingof(die_.get(), die_.get()) != 0) die_ = {};
  }
  bool operator!=(std::nullptr_t) const { return static_cast<bool>(die_); }

 private:
  Die die_;
};

struct Die::Children {
  Die first;
  Iterator begin() const { return Iterator(first); }
  std::nullptr_t end() const { return nullptr; }
};

// A file of a unit's line table, which may be relative to where the compiler ran.
std::string source_path(const Die& unit, const char* file);

}  // namespace heapscope::symbols
