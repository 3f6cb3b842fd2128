#pragma once

#include <link.h>

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

// Reads and changes the loader's tables directly. dlsym and related functions allocate, take the loader's lock and
// clear the text that dlerror holds, none of which a hook may do.
namespace heapscope::preload {

struct AddressRange {
  uintptr_t begin = 0;
  uintptr_t size = 0;
  bool holds(uintptr_t address) const { return address - begin < size; }
};

struct Redirection {
  const char* name;
  const void* hook;
  void** original;  // receives the function, before any call can reach the hook; stays null if there is none
};

// A loaded executable or library. Its symbols can be read as soon as the loader lists it.
class Image {
 public:
  explicit Image(const link_map* map);

  static const link_map* first();  // the executable
  static const link_map* own();
  static const link_map* libc();
  static const link_map* holding(const void* address);  // null until the image is relocated

  const link_map* map() const { return map_; }
  std::string_view file_name() const;  // without its folder; empty for the executable
  // From the first to the last of its segments that have these flags, such as PF_X.
  AddressRange range(uint32_t flags = 0) const;
  bool holds_code(const void* address) const;
  std::span<const ElfW(Phdr)> program_headers() const;

  std::span<const ElfW(Sym)> symbols() const;  // all that it exports or imports
  ElfW(Sym) * symbol(const char* name) const;  // the default version, if this image defines it
  void* address_of(const char* name) const;
  const char* name_of(const ElfW(Sym) & symbol) const { return names_ + symbol.st_name; }

  using Relocations = std::span<const ElfW(Rela)>;
  std::span<const Relocations> relocations() const { return relocations_; }
  // The same without those that name no symbol: first the addresses, then the calls through the linkage table.
  std::array<Relocations, 2> references() const { return {relocations_[0].subspan(relative_count_), relocations_[1]}; }
  const ElfW(Sym) & symbol_of(const ElfW(Rela) & relocation) const { return symbols_[ELF64_R_SYM(relocation.r_info)]; }

  // Makes look-ups from now on find `replacement`, or pass this image over if that is null.
  bool republish(const char* name, const void* replacement) const;

  // Makes this image's references that are already bound to an original lead to its hook.
  void rebind(std::span<const Redirection> redirections) const;

  // Makes this image's references to one of its imports, which nothing defines, lead to the function. It works before
  // and after the image is relocated, and adds nothing that a look-up could find.
  void bind_weak_reference(const ElfW(Sym) & symbol, const void* function) const;

  // Writes to memory of this image, whatever its protection. Code that is running may not be changed this way.
  bool overwrite(void* address, const void* bytes, size_t size) const;

 private:
  const link_map* map_;
  ElfW(Sym) * symbols_ = nullptr;
  const char* names_ = nullptr;
  const uint32_t* gnu_hash_ = nullptr;
  const uint32_t* sysv_hash_ = nullptr;
  const ElfW(Half) * versions_ = nullptr;
  Relocations relocations_[2];
  size_t relative_count_ = 0;  // so many at the start of the first table name no symbol
};

struct Definition {
  const link_map* map = nullptr;
  void* address = nullptr;
};

// The first definition in load order, from `start` on, that is not this library's.
Definition find_definition(const char* name, const link_map* start);

// Sends every call of an image's exported functions that goes through the loader's tables to their hooks. Unlike
// exporting the hooks, it adds no symbol that the program could detect. Call it under the TracerLock.
void redirect(const Image& image, std::span<const Redirection> redirections);

// The second half of `redirect`: it calls Image::rebind for every image but this library.
void rebind_everywhere(std::span<const Redirection> redirections);

}  // namespace heapscope::preload
