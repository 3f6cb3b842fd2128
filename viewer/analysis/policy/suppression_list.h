#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/replay/sampling.h"
#include "trace/model/catalog.h"

namespace heapscope::analysis {

// One entry of a list of known leaks.
struct Suppression {
  enum class Kind : uint8_t {
    kAnyFrame,  // LeakSanitizer's "leak:PATTERN"
    kType,      // "type:NAME"
    kStack,     // Valgrind's "{ ... }"
  };

  Kind kind = Kind::kAnyFrame;
  std::string name;  // the line, or the name of Valgrind's entry
  std::string file;
  size_t line = 0;
  std::vector<std::string> patterns;  // for kStack one for each frame, innermost first: "fun:...", "obj:...", "..."
  std::string unusable;               // why it can hide no leak; empty if it can
  Amount used;
  std::string program;  // if set, the entry is that program's own, and holds for no other
};

// The kinds may be mixed in one list. Valgrind's entries for other errors, or for blocks that are not lost, are marked
// as unusable. Throws Error, with `file` and the line, for what it cannot understand.
std::vector<Suppression> parse_suppressions(std::string_view text, const std::string& file);

std::vector<Suppression> read_suppressions(const std::string& path);

// What the traced programs' __lsan_default_suppressions returned, without the lines that cannot be understood.
std::vector<Suppression> own_suppressions(const trace::Catalog& catalog);

}  // namespace heapscope::analysis
