#include "readers/dwarf/count_members.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>

#include "names/names.h"
#include "readers/dwarf/walk.h"

namespace heapscope::readers::native {
namespace {

bool suggests_count(std::string_view name) {
  const std::vector<std::string> words = names::words_of(name);
  const auto has_any = [&](std::initializer_list<std::string_view> wanted) {
    return std::find_first_of(words.begin(), words.end(), wanted.begin(), wanted.end()) != words.end();
  };
  const bool is_number = has_any({"count", "counter", "cnt", "num"});
  return has_any({"refs", "nref", "nrefs", "refcount", "refcnt", "references", "rc", "strongref", "usecount"}) ||
         (has_any({"ref", "reference", "use", "retain", "strong", "shared"}) && (is_number || words.size() == 1)) ||
         (has_any({"count", "counter", "cnt", "uses", "owners"}) && words.size() == 1);
}

bool is_integer(const NativeType& type) {
  const uint64_t encoding = type.die.tag() == DW_TAG_base_type ? type.die.number(DW_AT_encoding).value_or(0) : 0;
  return (encoding == DW_ATE_signed || encoding == DW_ATE_unsigned) && type.size <= kWordSize;
}

// `inside` describes the place of `type` in the whole.
void add_count_members(TypeTable& types, NativeType& type, CountMember inside, int depth,
                       std::vector<CountMember>& found) {
  constexpr int kDeepestMember = 16;
  if (is_integer(type)) {
    inside.size = inside.bit_size != 0 ? (inside.bit_offset + inside.bit_size + 7) / 8 : type.size;
    return found.push_back(inside);
  }
  const bool is_atomic = absl::StrContains(type.library_name, "atomic");
  const bool is_standard = type.library_name.starts_with("std::") && !is_atomic;
  if (!type.die.is_record() || type.die.tag() == DW_TAG_union_type || is_standard || depth > kDeepestMember) return;
  for (const Member& member : members_of(type.die)) {
    NativeType& part = types.of(member.die.type());
    // A container has numbers of its own, and the vtable pointer that leads to a virtual base must be the object's
    // first.
    if (is_named_as_weak(member.die.name()) || (!member.is_base && part.row && part.row->make_shape)) continue;
    if (member.vtable_slot && (inside.offset != 0 || inside.vtable_slot)) continue;
    const bool is_named = inside.is_named_as_count || suggests_count(member.die.name());
    add_count_members(types, part,
                      {inside.offset + member.offset, 0, member.bit_offset, member.bit_size,
                       member.vtable_slot ? member.vtable_slot : inside.vtable_slot, is_named},
                      depth + 1, found);
  }
}

}  // namespace

bool is_named_as_weak(std::string_view name) {
  return absl::StrContains(absl::AsciiStrToLower(std::string(name)), "weak");
}

uint64_t CountMember::value_in(Walk& walk, uint64_t object) const {
  if (vtable_slot) object += walk.word(walk.word(object) - *vtable_slot);
  const uint64_t value = walk.number(object + offset, size) >> bit_offset;
  return bit_size != 0 && bit_size < 8 * kWordSize ? value & ((uint64_t{1} << bit_size) - 1) : value;
}

std::vector<CountMember> count_members_of(TypeTable& types, NativeType& type) {
  constexpr size_t kMostMembers = 32;
  std::vector<CountMember> found;
  add_count_members(types, type, {.is_named_as_count = is_integer(type) || type.library_name == "std::atomic"}, 0,
                    found);
  std::stable_partition(found.begin(), found.end(), [](const CountMember& one) { return one.is_named_as_count; });
  found.resize(std::min(found.size(), kMostMembers));
  return found;
}

}  // namespace heapscope::readers::native
