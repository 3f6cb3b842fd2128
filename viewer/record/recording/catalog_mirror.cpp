#include "record/recording/catalog_mirror.h"

#include <algorithm>
#include <utility>

#include "support/large_vectors.h"

namespace heapscope::record {
namespace {

template <typename Table>
void append_new(Table& own, const Table& recording) {
  own.insert(own.end(), recording.begin() + own.size(), recording.end());
}

}  // namespace

void CatalogMirror::take_frames(const trace::Catalog& recording) {
  own_.settings = recording.settings;
  append_new(own_.modules, recording.modules);
  while (own_.frames.size() < recording.frames.size()) {
    trace::Frame frame = recording.frames[own_.frames.size()];
    for (trace::Location& location : frame.locations) {
      location.function = own_.intern(recording.text(location.function));
      location.file = own_.intern(recording.text(location.file));
    }
    own_.frames.push_back(std::move(frame));
  }
}

void CatalogMirror::take_stacks_and_types(const trace::Catalog& recording) {
  make_room(own_.stacks, recording.stacks.size() - own_.stacks.size());
  append_new(own_.stacks, recording.stacks);
  own_types_.resize(recording.types.size());
  for (; types_taken_ < recording.types.size(); ++types_taken_) {
    if (own_types_[types_taken_] != 0) continue;
    const trace::Type& type = recording.types[types_taken_];
    const size_t known = own_.types.size();
    const trace::TypeId own = own_.intern_type(type.language, type.name, type.key);
    if (own == known) own_.types[own] = type;
    pair_types(own, types_taken_);
  }
}

void CatalogMirror::pair_types(trace::TypeId own, trace::TypeId of_recording) {
  recorded_types_.resize(own_.types.size());
  own_types_.resize(std::max<size_t>(own_types_.size(), of_recording + 1));
  recorded_types_[own] = of_recording;
  own_types_[of_recording] = own;
}

void CatalogMirror::publish_type(trace::TypeId id, trace::Catalog& recording) {
  const trace::Type& type = own_.types[id];
  // Two threads may each have given another key to their first type of a name.
  if (recorded_types_[id] == 0 || (type.key != 0 && recording.types[recorded_types_[id]].key != type.key)) {
    pair_types(id, recording.intern_type(type.language, type.name, type.key));
  }
  const trace::Type& twin = recording.types[recorded_types_[id]];
  // A hook may send the name of a renamed type again, so the catalog has to know the type by that name too.
  if (twin.name != type.name) recording.intern_type(twin.language, twin.name, twin.key);
  if (type.key == twin.key && (type.has_layout || !twin.has_layout)) recording.edit_type(recorded_types_[id]) = type;
}

void CatalogMirror::publish(trace::Catalog& recording) {
  while (recorded_strings_.size() < own_.strings.size()) {
    recorded_strings_.push_back(recording.intern(own_.strings[recorded_strings_.size()]));
  }
  const trace::Catalog::Edits edits = own_.take_edits();
  for (const trace::FrameId id : edits.frames) {
    if (!recording.frames[id].locations.empty()) continue;
    for (trace::Location& location : recording.edit_frame(id).locations = own_.frames[id].locations) {
      location.function = recorded_strings_[location.function];
      location.file = recorded_strings_[location.file];
    }
  }
  recorded_types_.resize(own_.types.size());
  for (const trace::TypeId id : edits.types) {
    if (recorded_types_[id] != 0) publish_type(id, recording);
  }
  for (; types_published_ < own_.types.size(); ++types_published_) {
    if (recorded_types_[types_published_] == 0) publish_type(types_published_, recording);
  }
  for (const auto [stack, type] : std::exchange(own_.stack_types, {})) {
    recording.stack_types.push_back({stack, recorded_types_[type]});
  }
}

void CatalogMirror::translate(trace::Snapshot& snapshot) const {
  for (trace::Block& block : snapshot.blocks) block.type = recorded_types_[block.type];
  for (trace::Edge& edge : snapshot.edges) edge.field = recorded_strings_[edge.field];
  for (trace::Spare& spare : snapshot.spare) spare.type = recorded_types_[spare.type];
  for (trace::Root& root : snapshot.roots) {
    root.name = recorded_strings_[root.name];
    root.type = recorded_types_[root.type];
  }
}

void CatalogMirror::translate(trace::ResidentAccount& account) const {
  for (trace::ResidentShare& share : account.shares) share.name = recorded_strings_[share.name];
}

}  // namespace heapscope::record
