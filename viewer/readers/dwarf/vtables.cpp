#include "readers/dwarf/vtables.h"

#include <algorithm>

#include "names/type_names.h"
#include "symbols/debug_info.h"
#include "symbols/demangle.h"

namespace heapscope::readers::native {
namespace {

bool is_code(const Heap& heap, uint64_t address) {
  const LoadedModule* module = heap.module_at(address);
  if (!module) return false;
  std::span<const symbols::Segment> segments = module->file->segments();
  return std::any_of(segments.begin(), segments.end(), [&](const symbols::Segment& segment) {
    return segment.executable && Range{segment.begin, segment.end}.contains(address - module->bias);
  });
}

}  // namespace

Vtable* Vtables::of_object(uint64_t address) { return at(heap_.read<uint64_t>(address).value_or(0)); }

bool Vtables::starts_block(const trace::Block& block) {
  // Most large blocks are buffers, of which nothing else is read here. Their pages are not worth caching.
  const bool bypasses_cache = block.size >= kPageSize && !heap_.memory().is_cached(block.address);
  return bypasses_cache ? at(heap_.process().memory->read_value<uint64_t>(block.address).value_or(0)) != nullptr
                        : of_object(block.address) != nullptr;
}

Vtable* Vtables::at(uint64_t word) {
  const LoadedModule* module = word % kWordSize == 0 ? heap_.module_at(word) : nullptr;
  if (!module) return nullptr;
  auto [entry, is_new] = vtables_.try_emplace(word);
  if (is_new) entry->second = read_vtable(word, *module);
  return entry->second.get();
}

std::string Vtables::name_in_type_info(uint64_t type_info) {
  constexpr size_t kLongestName = 1 << 16;
  uint64_t name = heap_.module_at(type_info) ? heap_.read<uint64_t>(type_info + kWordSize).value_or(0) : 0;
  return heap_.module_at(name) ? heap_.read_string(name, kLongestName) : "";
}

// Before its address a vtable has the offset to the complete object and the class's type_info.
std::unique_ptr<Vtable> Vtables::read_vtable(uint64_t address, const LoadedModule& module) {
  int64_t to_top = heap_.read<int64_t>(address - 2 * kWordSize).value_or(1);
  if (to_top > 0 || to_top < INT32_MIN) return nullptr;
  uint64_t type_info = heap_.read<uint64_t>(address - kWordSize).value_or(0);
  std::string mangled;
  if (type_info == 0) {  // built with -fno-rtti
    std::optional<symbols::Symbol> symbol = module.file->symbol_at(address - kWordSize - module.bias);
    if (symbol && symbol->name.starts_with("_ZTV")) mangled = symbol->name.substr(4, symbol->name.find('.') - 4);
  } else {
    // A type_info is itself an object of one of the ABI's classes.
    uint64_t its_vtable = heap_.module_at(type_info) ? heap_.read<uint64_t>(type_info).value_or(0) : 0;
    uint64_t its_type_info = heap_.module_at(its_vtable) ? heap_.read<uint64_t>(its_vtable - kWordSize).value_or(0) : 0;
    if (name_in_type_info(its_type_info).starts_with("N10__cxxabiv1")) mangled = name_in_type_info(type_info);
  }
  if (mangled.empty()) return nullptr;
  std::string name = symbols::demangle_type(mangled);
  return std::make_unique<Vtable>(
      Vtable{address, static_cast<uint64_t>(-to_top), name, names::without_arguments(name)});
}

Die Vtables::function_at(uint64_t address) {
  const LoadedModule* module = heap_.module_at(address);
  symbols::DebugInfo* info = module && is_code(heap_, address) ? module->file->debug_info() : nullptr;
  if (!info) return {};
  types_.add_module(*module->file);
  std::vector<Die> calls = info->calls_at(address - module->bias);
  return calls.empty() ? Die() : calls.back();
}

NativeType* Vtables::class_of_function(uint64_t address) {
  auto [entry, is_new] = classes_of_functions_.try_emplace(address);
  if (is_new) entry->second = types_.class_of(function_at(address));
  return entry->second;
}

// Debug information spells a template's arguments differently from the demangler, and cannot name a lambda at all.
// So the class is found through one of its own virtual functions, which also reads just one unit.
NativeType* Vtables::find_type(const Vtable& vtable) {
  const LoadedModule& home = *heap_.module_at(vtable.address);
  bool holds_ownership =
      vtable.template_name.starts_with("std::_Sp_") || vtable.template_name.starts_with("std::__shared_ptr");
  if (!(holds_ownership ? home.file->has_debug_info() : home.file->describes_types())) return nullptr;
  types_.add_module(*home.file);

  auto is_own = [prefix = vtable.class_name + "::"](std::string_view symbol) {
    return symbols::demangle(symbol).starts_with(prefix);
  };
  for (uint64_t slot = vtable.address;; slot += kWordSize) {
    uint64_t code = heap_.read<uint64_t>(slot).value_or(0);
    if (!is_code(heap_, code)) break;
    const LoadedModule& module = *heap_.module_at(code);
    std::optional<symbols::Symbol> symbol = module.file->symbol_at(code - module.bias);
    if (!symbol || !is_own(symbol->name)) continue;
    // Compilers and linkers merge equal functions of different classes.
    Die function = function_at(code);
    if (!function.linkage_name().empty() && !is_own(function.linkage_name())) continue;
    if (NativeType* type = types_.class_of(function); type && type->size != 0) return type;
  }
  return types_.named(vtable.class_name);
}

NativeType* Vtables::type(Vtable& vtable) {
  if (!vtable.type) vtable.type = find_type(vtable);
  return *vtable.type;
}

trace::TypeId Vtables::id(Vtable& vtable) {
  if (vtable.id == 0) {
    NativeType* found = type(vtable);
    vtable.id =
        found ? types_.id(*found) : types_.id_without_layout(Language::kCpp, names::tidy_cpp_name(vtable.class_name));
  }
  return vtable.id;
}

}  // namespace heapscope::readers::native
