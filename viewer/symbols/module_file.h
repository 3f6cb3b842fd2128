#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "names/known_code.h"
#include "support/descriptor.h"

namespace heapscope::symbols {

class DebugInfo;

inline constexpr const char* kSystemDebugDirectory = "/usr/lib/debug";

// Where debug files are looked for, besides next to their module.
struct DebugPlaces {
  std::vector<std::string> directories = {kSystemDebugDirectory};
  // The root folder of the process that loaded the module. In a container, the same paths lead to other files.
  std::shared_ptr<const Descriptor> root;
  // Comes first: a file of this build id that the user has named.
  std::function<Descriptor(const std::string& build_id)> open_given;
  // The last resort for a file that several modules share.
  std::function<Descriptor(const std::string& build_id)> open_elsewhere;
};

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
  // `file` may also be a separate debug file alone, which knows all that its module does.
  ModuleFile(Descriptor file, std::string path, DebugPlaces places = {});
  ~ModuleFile();

  // The same file for another thread. It is known by what construction read.
  std::unique_ptr<ModuleFile> reopen() const;

  const std::string& path() const;
  const std::string& build_id() const;  // hexadecimal
  names::CodeOwner owner() const;       // as its path says
  std::span<const Segment> segments() const;
  uint64_t tls_size() const;
  bool has_section(std::string_view name) const;
  std::optional<Segment> section(std::string_view name) const;
  bool may_import(std::string_view name) const;                        // reads no table of symbols
  std::vector<uint8_t> contents(uint64_t address, size_t size) const;  // fewer where its segment ends

  // The calls that lead to a return address, innermost first, inlined ones included.
  std::vector<SourceLocation> locate(uint64_t return_address);

  std::optional<Symbol> symbol_at(uint64_t address);                 // a function or variable that covers the address
  std::optional<Symbol> find_symbol(std::string_view mangled_name);  // a definition; searches, so keep the answer
  std::vector<Symbol> find_symbols(const std::function<bool(std::string_view)>& is_wanted);
  std::span<const Symbol> variables();  // by address, thread-local ones left out

  // None of these questions opens the debug information.
  bool has_debug_info();
  bool has_symbol_table() const;   // the full one, which `strip` removes
  bool is_system_library() const;  // a library in one of the system's folders

  // Whether it has debug information that is worth reading for types. That of the system's own runtimes is not: it is
  // large, every process would pay for it, and the readers know those runtimes without it.
  bool describes_types();

  DebugInfo* debug_info();  // null if there is none

  // A .dwo file or a shared file of dwz that was needed so far and not found; empty if there is none.
  std::string missing_debug_file() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The separate debug file of a build id under one of the directories; invalid if there is none.
Descriptor open_debug_file(std::string_view build_id, const DebugPlaces& places);

}  // namespace heapscope::symbols
