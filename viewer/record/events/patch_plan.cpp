#include "record/events/patch_plan.h"

#include <algorithm>
#include <set>
#include <utility>

#include "platform/common/moved_code.h"
#include "record/events/allocator_symbols.h"
#include "support/error.h"
#include "symbols/demangle.h"

namespace heapscope::record::linked {
namespace {

// Where the entry points' code leads, and the entry points themselves. In order.
std::vector<uint64_t> targets_of(const symbols::ModuleFile& executable, const Allocator& allocator) {
  std::vector<uint64_t> targets;
  for (const EntryPoint& entry : allocator.entry_points) {
    targets.push_back(entry.code.begin);
    for (const Range part : {entry.code, entry.cold_code.value_or(Range{})}) {
      const std::vector<uint64_t> more =
          platform::branch_targets(executable.contents(part.begin, part.size()), part.begin);
      targets.insert(targets.end(), more.begin(), more.end());
    }
  }
  std::ranges::sort(targets);
  return targets;
}

platform::Displacement make_room(const symbols::ModuleFile& executable, const EntryPoint& entry,
                                 const std::vector<uint64_t>& targets) {
  const std::vector<uint8_t> start = executable.contents(entry.code.begin, 2 * platform::kLongestInstruction);
  const std::optional<platform::Displacement> room = platform::displace_entry(start, entry.code);
  if (!room) throw Error("the first instructions of {} cannot be moved", entry.name);
  const auto inner = std::ranges::upper_bound(targets, room->address);
  if (inner != targets.end() && room->range().contains(*inner)) {
    throw Error("a jump leads into the first instructions of {}", entry.name);
  }
  return *room;
}

// The functions that call or jump to one of these.
std::vector<symbols::Symbol> callers_of(symbols::ModuleFile& executable, std::vector<uint64_t> functions) {
  constexpr uint64_t kPiece = 4 << 20;
  std::ranges::sort(functions);
  std::vector<symbols::Symbol> callers;
  for (const symbols::Segment& segment : executable.segments()) {
    for (uint64_t begin = segment.begin; segment.executable && begin < segment.end; begin += kPiece) {
      const std::vector<uint8_t> code = executable.contents(begin, kPiece + platform::kLongestInstruction);
      for (const uint64_t call : platform::possible_calls_of(functions, code, begin)) {
        const std::optional<symbols::Symbol> caller = executable.symbol_at(call);
        if (caller && (callers.empty() || callers.back().address != caller->address)) callers.push_back(*caller);
      }
    }
  }
  return callers;
}

// Link-time optimisation inlines fast paths into the program, where no hook would see them. It may leave a call of a
// private function or of a clone instead of the slow path, so the search goes on through those.
void refuse_if_inlined(symbols::ModuleFile& executable, const Allocator& allocator) {
  std::set<uint64_t> seen;
  for (const EntryPoint& entry : allocator.entry_points) seen.insert(entry.code.begin);
  for (std::vector<uint64_t> hidden = allocator.slow_paths; !hidden.empty();) {
    for (const symbols::Symbol& caller : callers_of(executable, std::exchange(hidden, {}))) {
      if (!seen.insert(caller.address).second) continue;
      const std::string_view name = caller.name.substr(0, caller.name.find('.'));
      const bool is_own =
          std::ranges::count(allocator.entry_points, name, &EntryPoint::name) != 0 ||
          std::ranges::any_of(allocator.own_names, [&](const std::string& start) { return name.starts_with(start); });
      if (!is_own) throw Error("it is inlined into {}", symbols::demangle(name));
      if (!caller.name.ends_with(".cold") && (name != caller.name || name.starts_with("_mi_"))) {
        hidden.push_back(caller.address);
      }
    }
  }
}

// Link-time optimisation may drop a constant argument, and another then seems to be the size. So a block is cleared
// only as far as the allocator, or else the very first argument, tells.
bool is_cleared(const Allocator& allocator, const EntryPoint& entry) {
  const bool is_calloc = entry.shape == "ns";
  return !is_calloc && (allocator.usable_size != 0 || (entry.shape == "s" && !entry.takes_heap));
}

void add_allocator(PatchPlan& plan, symbols::ModuleFile& executable, const Allocator& allocator) {
  refuse_if_inlined(executable, allocator);
  const std::vector<uint64_t> targets = targets_of(executable, allocator);
  for (const EntryPoint& entry : allocator.entry_points) {
    const platform::Displacement room = make_room(executable, entry, targets);
    protocol::LinkedEntryPoint& planned = plan.entry_points.emplace_back();
    planned = {.address = room.address,
               .usable_size = allocator.usable_size,
               .visit_blocks = entry.visit_blocks,
               .takes_heap = entry.takes_heap,
               .clears = is_cleared(allocator, entry),
               .runs_new_handler = entry.runs_new_handler,
               .moved = room.moved};
    entry.shape.copy(planned.shape, sizeof planned.shape - 1);
  }
  if (plan.entry_points.size() > protocol::kMaxLinkedEntryPoints) throw Error("it has too many entry points");
  if (plan.allocator.empty() || allocator.replaces_malloc) plan.allocator = allocator.name;
  plan.replaces_malloc |= allocator.replaces_malloc;
  if (allocator.free_lists) plan.free_lists = *allocator.free_lists;
}

}  // namespace

PatchPlan plan_patches(symbols::ModuleFile& executable) {
  PatchPlan plan;
  // The allocators all give pages back. Few other programs pass this test, which reads little.
  if (!executable.may_import("madvise")) return plan;
  std::string_view name = "allocator";
  try {
    for (const Allocator& allocator : find_allocators(executable)) {
      name = allocator.name;
      add_allocator(plan, executable, allocator);
    }
    if (plan.allocator.empty() && executable.find_symbol("malloc")) {
      plan.obstacle =
          "its executable has a malloc of its own, which no symbols show to be jemalloc, tcmalloc or mimalloc";
    }
  } catch (const Error& error) {
    return {.obstacle = fmt::format("the {} in its executable cannot be hooked: {}", name, error.what())};
  }
  return plan;
}

void publish(const PatchPlan& plan, protocol::LinkedAllocator& shared) {
  shared.entry_point_count = plan.entry_points.size();
  shared.replaces_malloc = plan.replaces_malloc;
  shared.free_lists = {plan.free_lists.begin, plan.free_lists.size()};
  plan.obstacle.copy(shared.obstacle, sizeof shared.obstacle - 1);
  std::ranges::copy(plan.entry_points, shared.entry_points);
}

}  // namespace heapscope::record::linked
