#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/descriptor.h"

namespace heapscope::symbols {

struct SourceLocation {
  std::string function;  // demangled; empty where no symbol covers the address, never the nearest one
  std::string file;
  uint32_t line = 0;
};

struct Segment {
  uint64_t begin = 0;
  uint64_t end = 0;
  bool writable = false;
  bool executable = false;
};

struct Symbol {
  std::string_view name;  // mangled; lives as long as its ModuleFile
  uint64_t address = 0;
  uint64_t size = 0;
};

// An executable or library, with its separate debug file if there is one. Addresses are those of the file, without
// the load bias. Construction reads the headers only; symbols and debug information are read on first use.
// What construction read may be asked for from any thread; the rest by one thread at a time.
class ModuleFile {
 public:
  // An invalid descriptor, or a file that is not ELF, gives a module that knows nothing.
  ModuleFile(Descriptor file, std::string path);
  ~ModuleFile();

  const std::string& path() const;
  const std::string& build_id() const;  // hexadecimal
  std::span<const Segment> segments() const;
  uint64_t tls_size() const;

  // The calls that lead to a return address, innermost first, inlined ones included.
  std::vector<SourceLocation> locate(uint64_t return_address);

  std::optional<Symbol> symbol_at(uint64_t address);  // a function or variable that covers the address
  std::optional<Symbol> find_symbol(std::string_view mangled_name);
};

}  // namespace heapscope::symbols
