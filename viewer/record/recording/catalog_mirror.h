#pragma once

#include <cstddef>
#include <vector>

#include "trace/model/catalog.h"
#include "trace/model/snapshot.h"

namespace heapscope::record {

// A catalog of another thread's own, kept in step with the recording's. Modules, frames and stacks have the same ids in
// both. Strings and types are added on either side, so their ids are translated.
class CatalogMirror {
 public:
  trace::Catalog& catalog() { return own_; }

  // These need both catalogs to themselves.
  void take_frames(const trace::Catalog& recording);
  void take_stacks_and_types(const trace::Catalog& recording);
  void publish(trace::Catalog& recording);

  trace::TypeId own_type(trace::TypeId of_recording) const { return own_types_[of_recording]; }

  // To the recording's ids, once all that they name is published.
  void translate(trace::Snapshot& snapshot) const;
  void translate(trace::ResidentAccount& account) const;

 private:
  void pair_types(trace::TypeId own, trace::TypeId of_recording);
  void publish_type(trace::TypeId id, trace::Catalog& recording);

  trace::Catalog own_;
  std::vector<trace::StringId> recorded_strings_;                      // by own id
  std::vector<trace::TypeId> recorded_types_ = {0}, own_types_ = {0};  // by the other id; 0 while it has no twin
  size_t types_taken_ = 1, types_published_ = 1;
};

}  // namespace heapscope::record
