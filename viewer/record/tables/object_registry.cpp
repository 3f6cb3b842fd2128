#include "record/tables/object_registry.h"

#include "record/tables/block_table.h"

namespace heapscope::record {
namespace {

protocol::Runtime known_runtime(protocol::Runtime told) {
  return told < protocol::Runtime::kEnd ? told : protocol::Runtime::kNone;
}

std::string_view language_of(protocol::Runtime runtime) {
  constexpr std::string_view kLanguages[] = {"", "C", "Swift", "Objective-C", "Blocks", "GObject"};
  static_assert(std::size(kLanguages) == static_cast<size_t>(protocol::Runtime::kEnd));
  return kLanguages[static_cast<size_t>(known_runtime(runtime))];
}

}  // namespace

void ObjectRegistry::name_type(const protocol::TypeName& event, std::string_view name, trace::Catalog& catalog) {
  types_[Handle{event.runtime, event.handle}] =
      name.empty() ? 0 : catalog.intern_type(language_of(event.runtime), name, event.function);
  recent_tag(event.handle) = 0;
}

void ObjectRegistry::add_fact(const protocol::Fact& event) {
  facts_.insert({known_runtime(event.runtime), static_cast<uint32_t>(event.kind), event.subject, event.value});
}

uint32_t ObjectRegistry::find_tag(protocol::Runtime runtime, uint64_t handle, uint32_t offset) {
  if (tags_.size() > TrackedBlock::kMaxTag) return 0;
  const auto named = types_.find(Handle{runtime, handle});
  const trace::TypeId type = named != types_.end() ? named->second : 0;
  const auto [entry, is_new] = tag_indexes_.try_emplace({Handle{runtime, handle}, offset, type}, tags_.size());
  if (is_new) tags_.push_back({known_runtime(runtime), handle, offset, type});
  return entry->second;
}

int64_t ObjectRegistry::count(uint64_t block_address, uint64_t owner, int32_t change) {
  Counted& object = hooked_[block_address];
  if (owner != 0 && change > 0) ++object.retains_by_owner[owner];
  if (owner != 0 && change < 0) {
    const auto held = object.retains_by_owner.find(owner);
    if (held != object.retains_by_owner.end() && --held->second == 0) object.retains_by_owner.erase(held);
  }
  return std::exchange(object.count, object.count + change);
}

void ObjectRegistry::describe(snapshot::StoppedProcess& process) const {
  process.tags = tags_;
  process.facts.assign(facts_.begin(), facts_.end());
  for (const auto& [address, object] : hooked_) {
    snapshot::HookedObject& described =
        process.hooked_objects.emplace_back(snapshot::HookedObject{address, object.count});
    for (const auto& [owner, retains] : object.retains_by_owner) {
      described.owners.insert(described.owners.end(), retains, owner);
    }
  }
}

}  // namespace heapscope::record
