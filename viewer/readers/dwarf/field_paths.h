#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <utility>
#include <vector>

#include "readers/dwarf/shape.h"
#include "trace/model/catalog.h"

namespace heapscope::readers::native {

// Names such as "crew[0].boss", each built once however many objects have such a field.
class FieldPaths {
 public:
  explicit FieldPaths(trace::Catalog& catalog) : catalog_(catalog), paths_(kEnclosedPath + 1) {}

  PathId of_variable(std::string_view name);
  PathId with_part(PathId path, const Part& part);  // the part must stay where it is
  PathId with_index(PathId path, uint64_t index);   // a position, also in a map: keys are contents of the heap
  trace::StringId field(PathId path);

 private:
  struct Path {
    std::string text;
    trace::EdgeFlags flags = 0;
    trace::StringId field = 0;  // only paths that name an edge enter the trace
  };

  PathId add(std::string text, trace::EdgeFlags flags);

  trace::Catalog& catalog_;
  std::vector<Path> paths_;
  absl::flat_hash_map<std::string, PathId> by_variable_;
  absl::flat_hash_map<std::pair<PathId, const Part*>, PathId> by_part_;
  absl::flat_hash_map<std::pair<PathId, uint64_t>, PathId> by_index_;
};

}  // namespace heapscope::readers::native
