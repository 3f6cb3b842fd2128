#include "readers/dwarf/field_paths.h"

#include <algorithm>

#include "readers/common/reader.h"

namespace heapscope::readers::native {

PathId FieldPaths::add(std::string text, trace::EdgeFlags flags) {
  paths_.push_back({std::move(text), flags});
  return static_cast<PathId>(paths_.size() - 1);
}

PathId FieldPaths::of_variable(std::string_view name) {
  auto [entry, is_new] = by_variable_.try_emplace(std::string(name));
  if (is_new) entry->second = add(entry->first, 0);
  return entry->second;
}

PathId FieldPaths::with_part(PathId path, const Part& part) {
  if (part.name.empty()) return path == 0 && part.is_closure ? kEnclosedPath : path;
  if (path == 0) return part.path != 0 ? part.path : part.path = add(part.name, 0);
  auto [entry, is_new] = by_part_.try_emplace(std::pair(path, &part));
  if (is_new) {
    entry->second = add(paths_[path].text + std::string(part.is_capture ? trace::kCaptureStart : ".") + part.name,
                        paths_[path].flags | (part.is_capture ? trace::kCapture : 0));
  }
  return entry->second;
}

PathId FieldPaths::with_index(PathId path, uint64_t index) {
  index = std::min(index, kFirstUnnumberedElement);
  auto [entry, is_new] = by_index_.try_emplace(std::pair(path, index));
  if (is_new) entry->second = add(paths_[path].text + element_name(index), paths_[path].flags | trace::kElement);
  return entry->second;
}

trace::StringId FieldPaths::field(PathId path) {
  Path& entry = paths_[path];
  if (entry.field == 0 && path > kEnclosedPath) entry.field = catalog_.intern_field(entry.text, entry.flags);
  return entry.field;
}

}  // namespace heapscope::readers::native
