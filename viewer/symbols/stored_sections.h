#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "symbols/elf_file.h"

namespace heapscope::symbols {

// A section's bytes as its file has them.
struct StoredSection {
  enum class Method : uint8_t { kPlain, kZlib, kZstd };

  std::string_view name;
  std::string_view bytes;
  Method method = Method::kPlain;
  uint64_t size = bytes.size();  // when unpacked

  bool unpack(char* into) const;
};

// The sections of one file, which stays mapped while this lives.
class StoredSections {
 public:
  explicit StoredSections(const ElfFile& file);

  // Also finds ".debug_X" where it is compressed in the old way, as ".zdebug_X".
  std::optional<StoredSection> find(std::string_view name) const;

  // Unpacked; empty if the section is missing or damaged. Each call unpacks anew, so keep the answer.
  std::string_view contents(std::string_view name);

 private:
  const ElfFile& file_;
  ElfHandle mapped_;
  std::string_view bytes_;
  std::deque<std::string> unpacked_;
};

// An ELF file that has these sections, unpacked, and nothing else. It is for the same processor as `model`.
size_t image_size(std::span<const StoredSection> sections);
bool write_image(const ElfFile& model, std::span<const StoredSection> sections, char* into);

}  // namespace heapscope::symbols
