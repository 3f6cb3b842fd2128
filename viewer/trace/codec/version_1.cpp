#include "trace/codec/version_1.h"

#include <optional>
#include <vector>

namespace heapscope::trace {

EdgeFlags flags_in_text(std::string_view field) {
  return (field.find(kElementStart) != std::string_view::npos ? kElement : 0) |
         (field.find(kCaptureStart) != std::string_view::npos ? kCapture : 0);
}

void upgrade_from_version_1(Snapshot& snapshot, const Catalog& catalog) {
  std::vector<std::optional<EdgeFlags>> flags_of_field(catalog.strings.size());
  for (Edge& edge : snapshot.edges) {
    std::optional<EdgeFlags>& flags = flags_of_field[edge.field];
    if (!flags) flags = flags_in_text(catalog.text(edge.field));
    edge.flags = *flags;
  }
}

}  // namespace heapscope::trace
