#include "hooks/lsan_interface.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "session/session.h"

namespace heapscope::preload {
namespace {

using protocol::LsanFunction;

// By LsanFunction: what the program's own libraries define, if anything.
void* lsan_stubs[5];

// False for a call that changes nothing.
bool count_nesting(LsanFunction function) {
  if (function == LsanFunction::kDisable) return lsan_disabled_depth++ == 0;
  // The call that it pairs with may have come before an attach.
  return function != LsanFunction::kEnable || (lsan_disabled_depth != 0 && --lsan_disabled_depth == 0);
}

// Each function takes no parameter, the first of these, or both.
template <LsanFunction kFunction>
void on_lsan_call(uintptr_t address, uintptr_t size) {
  if (count_nesting(kFunction)) emit(protocol::LsanCall{kFunction, address, size});
  if (void* stub = lsan_stubs[static_cast<size_t>(kFunction)]) {
    reinterpret_cast<void (*)(uintptr_t, uintptr_t)>(stub)(address, size);
  }
}

template <LsanFunction kFunction>
Redirection lsan_hook(const char* name) {
  return {name, reinterpret_cast<const void*>(on_lsan_call<kFunction>), &lsan_stubs[static_cast<size_t>(kFunction)]};
}

// The functions that excuse a leak come first in the list.
constexpr size_t kExcusingFunctions = 3;
std::array<Redirection, std::size(lsan_stubs)> lsan_hooks() {
  return {lsan_hook<LsanFunction::kIgnoreObject>("__lsan_ignore_object"),
          lsan_hook<LsanFunction::kDisable>("__lsan_disable"),
          lsan_hook<LsanFunction::kRegisterRegion>("__lsan_register_root_region"),
          lsan_hook<LsanFunction::kEnable>("__lsan_enable"),
          lsan_hook<LsanFunction::kUnregisterRegion>("__lsan_unregister_root_region")};
}

const void* hook_named(std::span<const Redirection> hooks, std::string_view name) {
  const auto found = std::ranges::find(hooks, name, &Redirection::name);
  return found != hooks.end() ? found->hook : nullptr;
}

bool is_defined_anywhere(const char* name) {
  for (const link_map* map = Image::first(); map != nullptr; map = map->l_next) {
    if (Image(map).symbol(name) != nullptr) return true;
  }
  return false;
}

// Visits the weak references to a sanitizer's functions that are null.
template <typename Visit>
void for_each_open_reference(const Image& image, Visit visit) {
  for (const Image::Relocations table : image.references()) {
    for (const auto& relocation : table) {
      const ElfW(Sym)& symbol = image.symbol_of(relocation);
      if (symbol.st_value != 0 || ELF64_ST_BIND(symbol.st_info) != STB_WEAK || symbol.st_shndx != SHN_UNDEF) continue;
      const std::string_view name = image.name_of(symbol);
      if ((name.starts_with("__lsan_") || name.starts_with("__sanitizer_")) && !is_defined_anywhere(name.data())) {
        visit(symbol, name);
      }
    }
  }
}

// Code cannot test for a function whose address it never takes.
bool is_only_called(const Image& image, const ElfW(Sym) & symbol) {
  return std::ranges::none_of(image.references().front(),
                              [&](const ElfW(Rela) & relocation) { return &image.symbol_of(relocation) == &symbol; });
}

long do_nothing() { return 0; }

}  // namespace

// A program may test for one function and then call another, such as __lsan_do_leak_check. A function that it only
// calls must not stay null, while those that it tests for must.
void bind_lsan_references(const Image& image) {
  const auto hooks = lsan_hooks();
  bool excuses_leaks = false, calls_others = false;
  for_each_open_reference(image, [&](const ElfW(Sym)& /*symbol*/, std::string_view name) {
    excuses_leaks |= hook_named(std::span(hooks).first(kExcusingFunctions), name) != nullptr;
    calls_others |= hook_named(hooks, name) == nullptr;
  });
  // Without a procedure linkage table, a call looks the same as a test.
  if (!excuses_leaks || (calls_others && image.references().back().empty())) return;
  for_each_open_reference(image, [&](const ElfW(Sym) & symbol, std::string_view name) {
    if (const void* hook = hook_named(hooks, name)) {
      image.bind_weak_reference(symbol, hook);
    } else if (is_only_called(image, symbol)) {
      image.bind_weak_reference(symbol, reinterpret_cast<const void*>(do_nothing));
    }
  });
}

void hook_lsan_stubs(const Image& image) { redirect(image, lsan_hooks()); }

}  // namespace heapscope::preload
