#include "stack/modules.h"

#include <algorithm>
#include <utility>

#include "platform/glibc/loader.h"
#include "stack/learner.h"
#include "stack/rule_cache.h"
#include "transport/recorder_link.h"

namespace heapscope::preload {

constinit Modules modules;

uint16_t Modules::index_of(const link_map* map) const {
  uint16_t index = highest_index_;
  while (index != 0 && entries_[index].map != map) --index;
  return index;
}

void Modules::announce(uint16_t index, RingWriter& ring) const {
  const link_map* map = entries_[index].map;
  const auto role = map == Image::first() ? protocol::ModuleRole::kProgram
                    : map == allocator    ? protocol::ModuleRole::kAllocator
                                          : protocol::ModuleRole::kLibrary;
  ring.write(protocol::ModuleLoad{index, entries_[index].id, map->l_addr, reinterpret_cast<uintptr_t>(map->l_ld), role},
             map->l_name);
}

// Generated code differs from process to process, so the recorder gives it a new module id in each.
void Modules::announce_generated_code(RingWriter& ring) {
  ring.write(protocol::ModuleLoad{.role = protocol::ModuleRole::kGeneratedCode}, "");
  ring.sync();
  frame_bases_[kGeneratedCode] = protocol::make_frame(recorder_link.header().module_ids[0], 0);
}

void Modules::forget_generated_code(const TracerLock& lock) {
  if (std::exchange(has_rules_for_generated_code_, false)) rule_cache.forget_module(kGeneratedCode, lock);
}

void Modules::catch_up(RingWriter& ring, const TracerLock& lock, const link_map* running) {
  const link_map* map = last_announced_ != nullptr ? last_announced_->l_next : Image::first();
  if (map == nullptr) return tell_observer(running);
  for (; map != nullptr; map = map->l_next) {
    last_announced_ = map;
    if (index_of(map) != 0) continue;
    uint16_t index = index_of(nullptr);
    if (index == 0 && highest_index_ + 1U == protocol::kMaxLoadedModules) {
      return recorder_link.give_up(protocol::Fault::kTooManyModules);
    }
    if (index == 0) index = ++highest_index_;
    entries_[index] = {map, 0, Stage::kAnnounced};
    announce(index, ring);
  }
  ring.sync();
  for (uint16_t index = 1; index <= highest_index_; ++index) {
    Entry& entry = entries_[index];
    if (entry.map == nullptr || entry.id != 0) continue;
    entry.id = recorder_link.header().module_ids[index];
    frame_bases_[index] = entry.id != 0 ? protocol::make_frame(entry.id, 0) - entry.map->l_addr : 0;
  }
  has_unobserved_ = true;
  tell_observer(running);
  // The new module may lie where generated code was.
  forget_generated_code(lock);
}

void Modules::notice_free(const void* block, RingWriter& ring, const TracerLock& lock) {
  if (const uint16_t index = forget(block, lock)) ring.write(protocol::ModuleUnload{index});
}

uint16_t Modules::forget(const void* block, const TracerLock& lock) {
  const uint16_t index = index_of(static_cast<const link_map*>(block));
  if (index == 0) return 0;
  first_modules_ = std::min<uint16_t>(first_modules_, index - 1);
  if (block == last_announced_) last_announced_ = last_announced_->l_prev;
  entries_[index] = {};
  rule_cache.forget_module(index, lock);
  return index;
}

void Modules::announce_again(RingWriter& ring, const TracerLock& lock) {
  forget_generated_code(lock);
  has_announced_generated_code_ = false;
  for (uint16_t index = 1; index <= highest_index_; ++index) {
    if (entries_[index].map != nullptr) announce(index, ring);
  }
}

void Modules::forget_all(const TracerLock& lock) {
  for (; highest_index_ != 0; --highest_index_) rule_cache.forget_module(highest_index_, lock);
  forget_generated_code(lock);
  has_announced_generated_code_ = false;
  last_announced_ = nullptr;
  first_modules_ = 0;
}

Rule Modules::rule_for(uintptr_t return_address, RingWriter& ring) {
  Rule rule = rule_cache.view().find(return_address);
  if (rule.kind() != RuleKind::kMissing) return rule;
  const TracerLock lock;
  rule = rule_cache.view().find(return_address);
  if (rule.kind() != RuleKind::kMissing) return rule;

  rule = Rule(RuleKind::kDeadEnd);
  if (const LoadedObject found = find_object(reinterpret_cast<void*>(return_address - 1)); found.map != nullptr) {
    tell_observer(found.map);
    rule = learn_rule(return_address, found.eh_frame_header, lock);
    // The loader's entry point, which runs the constructors, has no unwind information.
    if (rule.kind() == RuleKind::kDeadEnd && loader.holds(return_address)) rule = Rule(RuleKind::kOutermost);
    if (index_of(found.map) == 0) catch_up(ring, lock, found.map);
    rule = rule.in_module(index_of(found.map));
  }
  if (rule.module_index() == 0) {
    if (!std::exchange(has_announced_generated_code_, true)) announce_generated_code(ring);
    has_rules_for_generated_code_ = true;
    rule = rule.in_module(kGeneratedCode);
  }
  rule_cache.add(return_address, rule, lock);
  return rule;
}

// dlclose unmaps a module before it frees anything, so one that came by dlopen is read only by the loader's own thread,
// or by a thread that is running its code.
void Modules::tell_observer(const link_map* running) {
  if (!std::exchange(has_unobserved_, false)) return;
  for (uint16_t index = 1; index <= highest_index_; ++index) {
    Entry& entry = entries_[index];
    if (entry.map == nullptr || entry.stage == Stage::kRelocated) continue;
    if (running != nullptr && entry.map != running && index > first_modules_) {
      has_unobserved_ = true;
      continue;
    }
    if (entry.stage == Stage::kAnnounced) observer(Image(entry.map), entry.stage = Stage::kListed);
    if (Image::holding(entry.map->l_ld) == entry.map) {
      observer(Image(entry.map), entry.stage = Stage::kRelocated);
    } else {
      has_unobserved_ = true;
    }
  }
}

}  // namespace heapscope::preload
