#include "system/linker.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "platform/glibc/loader.h"
#include "platform/native/relocation.h"
#include "system/kernel.h"

namespace heapscope::preload {
namespace {

// The table starts with the counts of its buckets, of the symbols that it leaves out, and of its filter's words.
struct GnuHash {
  explicit GnuHash(const uint32_t* table)
      : buckets(table + 4 + size_t{2} * table[2], table[0]), chain(buckets.data() + buckets.size() - table[1]) {}
  std::span<const uint32_t> buckets;
  const uint32_t* chain;  // by the index of a symbol; the last of a chain is odd
};

uint32_t gnu_hash_of(std::string_view name) {
  uint32_t hash = 5381;
  for (const unsigned char letter : name) hash = hash * 33 + letter;
  return hash;
}

// The loader adds the bias to the dynamic section's addresses in place, except where that section is read-only, as in
// the vDSO. An image may be linked at any address, so the right reading is the one that lies nearer to the section.
uintptr_t loaded_address(const link_map& map, uintptr_t value) {
  const auto section = reinterpret_cast<uintptr_t>(map.l_ld);
  const auto distance = [&](uintptr_t address) { return std::min(address - section, section - address); };
  return distance(value + map.l_addr) < distance(value) ? value + map.l_addr : value;
}

int protection_at(const Image& image, uintptr_t address) {
  int protection = 0;
  for (const auto& header : image.program_headers()) {
    const uintptr_t begin = image.map()->l_addr + header.p_vaddr;
    const uintptr_t end = begin + header.p_memsz;
    if (header.p_type == PT_GNU_RELRO && address >= page_start(begin) && address < page_start(end) &&
        Image::holding(image.map()->l_ld) != nullptr) {
      return PROT_READ;
    }
    if (header.p_type == PT_LOAD && address >= begin && address < end) {
      protection = PROT_READ | (header.p_flags & PF_W ? PROT_WRITE : 0) | (header.p_flags & PF_X ? PROT_EXEC : 0);
    }
  }
  return protection;
}

}  // namespace

Image::Image(const link_map* map) : map_(map) {
  const ElfW(Rela) * tables[2] = {};
  size_t table_bytes[2] = {};
  for (const ElfW(Dyn)* entry = map->l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    const uintptr_t value = entry->d_un.d_ptr;
    const uintptr_t address = loaded_address(*map, value);
    switch (entry->d_tag) {
      case DT_SYMTAB:
        symbols_ = reinterpret_cast<ElfW(Sym)*>(address);
        break;
      case DT_STRTAB:
        names_ = reinterpret_cast<const char*>(address);
        break;
      case DT_GNU_HASH:
        gnu_hash_ = reinterpret_cast<const uint32_t*>(address);
        break;
      case DT_HASH:
        sysv_hash_ = reinterpret_cast<const uint32_t*>(address);
        break;
      case DT_VERSYM:
        versions_ = reinterpret_cast<const ElfW(Half)*>(address);
        break;
      case DT_RELA:
        tables[0] = reinterpret_cast<const ElfW(Rela)*>(address);
        break;
      case DT_JMPREL:
        tables[1] = reinterpret_cast<const ElfW(Rela)*>(address);
        break;
      case DT_RELASZ:
        table_bytes[0] = value;
        break;
      case DT_PLTRELSZ:
        table_bytes[1] = value;
        break;
      case DT_RELACOUNT:
        relative_count_ = value;
        break;
      default:
        break;
    }
  }
  for (int i = 0; i < 2; ++i) relocations_[i] = {tables[i], table_bytes[i] / sizeof(ElfW(Rela))};
}

const link_map* Image::first() { return first_object(); }

// The answer is cached at the start, since asking later could mean walking a list that another thread is changing.
const link_map* Image::own() {
  static const link_map* own;
  return own != nullptr ? own : own = holding(reinterpret_cast<const void*>(&Image::own));
}

const link_map* Image::libc() { return holding(address_in_libc()); }

const link_map* Image::holding(const void* address) { return object_holding(address); }

std::string_view Image::file_name() const {
  const char* slash = std::strrchr(map_->l_name, '/');
  return slash != nullptr ? slash + 1 : map_->l_name;
}

std::span<const ElfW(Phdr)> Image::program_headers() const {
  if (map_ == first()) return {reinterpret_cast<const ElfW(Phdr)*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)};
  // Linkers put a library's headers at its address 0.
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(map_->l_addr);
  if (!is_readable(map_->l_addr) || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return {};
  return {reinterpret_cast<const ElfW(Phdr)*>(map_->l_addr + header->e_phoff), header->e_phnum};
}

AddressRange Image::range(uint32_t flags) const {
  uintptr_t begin = UINTPTR_MAX, end = 0;
  for (const auto& header : program_headers()) {
    if (header.p_type != PT_LOAD || (header.p_flags & flags) != flags) continue;
    begin = std::min(begin, header.p_vaddr);
    end = std::max(end, header.p_vaddr + header.p_memsz);
  }
  return begin < end ? AddressRange{map_->l_addr + begin, end - begin} : AddressRange{};
}

bool Image::holds_code(const void* address) const {
  return (protection_at(*this, reinterpret_cast<uintptr_t>(address)) & PROT_EXEC) != 0;
}

std::span<const ElfW(Sym)> Image::symbols() const {
  if (gnu_hash_ == nullptr) return {symbols_, sysv_hash_ != nullptr ? sysv_hash_[1] : 0};
  // The table ends with the chain that starts last.
  const GnuHash table(gnu_hash_);
  uint32_t last = *std::max_element(table.buckets.begin(), table.buckets.end());
  while (last != 0 && (table.chain[last] & 1) == 0) ++last;
  return {symbols_, last + 1};
}

ElfW(Sym) * Image::symbol(const char* name) const {
  constexpr ElfW(Half) kHiddenVersion = 0x8000;
  const auto defines = [&](uint32_t index) {
    const ElfW(Sym)& symbol = symbols_[index];
    return symbol.st_shndx != SHN_UNDEF && symbol.st_value != 0 && std::strcmp(names_ + symbol.st_name, name) == 0 &&
           (versions_ == nullptr || (versions_[index] & kHiddenVersion) == 0);
  };
  if (gnu_hash_ != nullptr) {
    const auto [buckets, chain] = GnuHash(gnu_hash_);
    const uint32_t hash = gnu_hash_of(name);
    for (uint32_t index = buckets[hash % buckets.size()]; index != 0; ++index) {
      if ((chain[index] | 1) == (hash | 1) && defines(index)) return symbols_ + index;
      if (chain[index] & 1) break;
    }
  } else if (sysv_hash_ != nullptr) {
    for (uint32_t index = 1; index < sysv_hash_[1]; ++index) {
      if (defines(index)) return symbols_ + index;
    }
  }
  return nullptr;
}

void* Image::address_of(const char* name) const {
  const ElfW(Sym)* found = symbol(name);
  if (found == nullptr) return nullptr;
  void* address = reinterpret_cast<void*>(map_->l_addr + found->st_value);
  return ELF64_ST_TYPE(found->st_info) == STT_GNU_IFUNC ? resolve_indirect_function(address) : address;
}

bool Image::republish(const char* name, const void* replacement) const {
  ElfW(Sym)* found = symbol(name);
  if (found == nullptr || ELF64_ST_TYPE(found->st_info) != STT_FUNC) return false;
  const uintptr_t value = replacement != nullptr ? reinterpret_cast<uintptr_t>(replacement) - map_->l_addr : 0;
  return overwrite(&found->st_value, &value, sizeof value);
}

void Image::rebind(std::span<const Redirection> redirections) const {
  for (const auto& table : references()) {
    for (const auto& relocation : table) {
      if (!binds_address(relocation)) continue;
      auto* slot = reinterpret_cast<const void**>(map_->l_addr + relocation.r_offset);
      for (const Redirection& each : redirections) {
        if (*each.original != nullptr && *slot == *each.original) overwrite(slot, &each.hook, sizeof each.hook);
      }
    }
  }
}

void Image::bind_weak_reference(const ElfW(Sym) & symbol, const void* function) const {
  // The loader takes a hidden symbol's value as it stands, also when it binds lazily.
  ElfW(Sym) bound = symbol;
  bound.st_other = STV_HIDDEN;
  bound.st_value = reinterpret_cast<uintptr_t>(function) - map_->l_addr;
  if (!overwrite(const_cast<ElfW(Sym)*>(&symbol), &bound, sizeof bound)) return;
  for (const auto& table : references()) {
    for (const auto& relocation : table) {
      auto* slot = reinterpret_cast<const void**>(map_->l_addr + relocation.r_offset);
      if (!binds_address(relocation) || &symbol_of(relocation) != &symbol || *slot != nullptr) continue;
      // While the program is being loaded, only the kernel can say whether the loader has sealed the page yet.
      const uintptr_t page = page_start(reinterpret_cast<uintptr_t>(slot));
      const bool is_sealed = !is_writable(slot);
      if (is_sealed && system_call(SYS_mprotect, page, page_size(), PROT_READ | PROT_WRITE) != 0) continue;
      __atomic_store_n(slot, function, __ATOMIC_RELEASE);
      if (is_sealed) system_call(SYS_mprotect, page, page_size(), PROT_READ);
    }
  }
}

bool Image::overwrite(void* address, const void* bytes, size_t size) const {
  const auto begin = reinterpret_cast<uintptr_t>(address);
  const int protection = protection_at(*this, begin);
  const auto protect = [&](int wanted) {
    return (protection & PROT_WRITE) != 0 ||
           system_call(SYS_mprotect, page_start(begin), page_end(begin + size) - page_start(begin), wanted) == 0;
  };
  if (protection == 0 || !protect(protection | PROT_WRITE)) return false;
  if (size == sizeof(uintptr_t) && begin % size == 0) {  // other threads may be reading a pointer
    uintptr_t word;
    std::memcpy(&word, bytes, size);
    __atomic_store_n(static_cast<uintptr_t*>(address), word, __ATOMIC_RELEASE);
  } else {
    std::memcpy(address, bytes, size);
  }
  protect(protection);
  return true;
}

Definition find_definition(const char* name, const link_map* start) {
  const link_map* own = Image::own();
  for (const link_map* map = start; map != nullptr; map = map->l_next) {
    if (void* address = map != own ? Image(map).address_of(name) : nullptr) return {map, address};
  }
  return {};
}

void redirect(const Image& image, std::span<const Redirection> redirections) {
  bool found_any = false;
  for (const Redirection& each : redirections) {
    void* function = image.address_of(each.name);
    if (function == nullptr || function == each.hook) continue;
    *each.original = function;
    found_any |= image.republish(each.name, each.hook);
  }
  if (found_any) rebind_everywhere(redirections);
}

void rebind_everywhere(std::span<const Redirection> redirections) {
  const link_map* own = Image::own();
  for (const link_map* map = Image::first(); map != nullptr; map = map->l_next) {
    // An image that is still loading will find the hooks by itself, and one that is unloading may be unmapped.
    if (map != own && Image::holding(map->l_ld) == map && is_readable(reinterpret_cast<uintptr_t>(map->l_ld))) {
      Image(map).rebind(redirections);
    }
  }
}

}  // namespace heapscope::preload
