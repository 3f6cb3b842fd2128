#include "hooks/other_allocators.h"

#include <string_view>

#include "allocation/table.h"
#include "common/entry_point_names.h"
#include "hooks/entry_points.h"

namespace heapscope::preload {
namespace {

void* find_joined(const Image& allocator, std::initializer_list<std::string_view> parts) {
  char name[128] = {}, *end = name;
  for (const std::string_view part : parts) {
    end = std::copy_n(part.begin(), std::min<size_t>(part.size(), std::end(name) - 1 - end), end);
  }
  return allocator.address_of(name);
}

Redirection entry_redirections[256];
size_t redirection_count;

void add_redirection(const char* name, const EntryPoint& entry) {
  if (redirection_count == std::size(entry_redirections)) return;
  const auto [hook, original] = make_hook(entry);
  if (hook != nullptr) entry_redirections[redirection_count++] = {name, hook, original};
}

void add_entry_point(const Image& allocator, const char* name) {
  const std::optional<protocol::EntryPointName> parsed = protocol::parse_entry_point(name);
  // The standard functions have exported hooks.
  if (!parsed || Image(Image::own()).symbol(name) != nullptr) return;
  EntryPoint entry = {parsed->verb->shape, parsed->takes_heap ? 1U : 0U};
  if (parsed->may_throw()) {
    entry.unthrowing = find_joined(allocator, {parsed->prefix, parsed->verb->unthrowing, parsed->modifiers});
    if (entry.unthrowing == nullptr) entry.unthrowing = find_joined(allocator, {name, "_nothrow"});
    if (entry.unthrowing == nullptr) return;
  }
  add_redirection(name, entry);
}

// This runs before anything is redirected, so that the nothrow functions that it finds are the allocator's own.
void find_entry_points(const Image& allocator) {
  if (next.is_glibc) {  // whose thousands of symbols every process would have to read
    for (const char* name : {"free_sized", "free_aligned_sized"}) add_entry_point(allocator, name);
    return;
  }
  for (const ElfW(Sym) & symbol : allocator.symbols()) {
    if (symbol.st_shndx != SHN_UNDEF) add_entry_point(allocator, allocator.name_of(symbol));
  }
  if (void* visit = allocator.address_of("mi_heap_visit_blocks")) {
    add_redirection("mi_heap_destroy", {.shape = protocol::kDestroysHeap, .visit_blocks = visit});
  }
}

}  // namespace

void hook_own_entry_points(const Image& allocator) {
  if (redirection_count == 0) find_entry_points(allocator);
  redirect(allocator, std::span(entry_redirections, redirection_count));
}

}  // namespace heapscope::preload
