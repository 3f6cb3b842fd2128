#include "readers/rust/tasks.h"

#include <fmt/core.h>

#include "names/known_code.h"
#include "names/type_names.h"
#include "readers/dwarf/layout.h"
#include "readers/dwarf/standard_library.h"
#include "readers/rust/channels.h"
#include "readers/rust/members.h"
#include "readers/rust/rust_pointers.h"
#include "support/text.h"

namespace heapscope::readers::native {
namespace {

constexpr std::string_view kTokioTasks = "tokio::runtime::task::core::";

// A Waker, or async-task's Runnable or Task. It holds a reference if it leads to something that has a count.
class TaskPointerShape : public Shape {
 public:
  struct WakerTable {
    uint64_t pointer, drop;
  };

  TaskPointerShape(uint64_t offset, std::optional<WakerTable> table)
      : Shape(Strength::kStrong), offset_(offset), table_(table) {}

  void read(Walk& walk, const Place& place) const override {
    if (place.path == 0) return walk.read(place, unnamed_);
    const Place slot = inside(place, offset_);
    const uint64_t address = walk.word(slot.address);
    const NodeId node = walk.heap().block_at(address);
    if (node == kNoNode) return;
    const Counted* counted = walk.count_checker().find(walk.block(node).address);
    if (!counted && table_ && place.trust != Trust::kGuess && !walk.heap().is_claimed(node))
      counted = adopt_arc(walk, node, address, walk.word(place.address + table_->pointer));
    counted ? walk.link_counted(slot, *counted, Strength::kStrong) : walk.link_raw(slot);
  }

 private:
  // The functions of a waker that was made from an Arc have the type of its value as their argument.
  const Counted* adopt_arc(Walk& walk, NodeId node, uint64_t address, uint64_t table) const {
    TypeTable& types = walk.types();
    NativeType& value = types.of(first_type_argument(walk.vtables().function_at(walk.word(table + table_->drop))));
    if (!value.die || address != walk.block(node).address + rust_value_offset(types.alignment(value))) return nullptr;
    return adopt_rust_counted(walk, {node, types.id(value), &value, address}, value.size);
  }

  uint64_t offset_;
  std::optional<WakerTable> table_;
  Part unnamed_{0, this, table_ ? "waker" : "task"};  // for one that has no field of its own, as in a Mutex
};

// The tasks that a Tokio runtime owns. A task's list links start its trailer, whose offset is in its vtable.
class OwnedTasksShape : public Shape {
 public:
  OwnedTasksShape(std::array<uint64_t, 2> ends, uint64_t vtable, uint64_t trailer_offset, std::array<uint64_t, 2> links)
      : Shape(Strength::kStrong), ends_(ends), vtable_(vtable), trailer_offset_(trailer_offset), links_(links) {}

  void read(Walk& walk, const Place& place) const override {
    if (place.trust == Trust::kGuess) return;
    uint64_t slot = place.address + ends_.front();
    for (uint64_t index = 0; walk.block_starting_at(walk.word(slot)) != kNoNode; ++index) {
      if (slot % kWordSize != 0 || walk.heap().is_explained(slot)) return;  // a damaged list may be a ring
      walk.read_element({place.owner, slot, place.path, place.trust}, owner_, index);
      const uint64_t task = walk.word(slot), trailer = task + walk.word(walk.word(task + vtable_) + trailer_offset_);
      walk.heap().explain(trailer + links_.front(), kWordSize);
      slot = trailer + links_.back();
    }
    if (walk.word(slot) == 0) walk.heap().explain(place.address + ends_.back(), kWordSize);
  }

 private:
  struct OwnerShape : Shape {
    OwnerShape() : Shape(Strength::kStrong) {}
    void read(Walk& walk, const Place& place) const override {
      walk.link(place, place.address, walk.block_starting_at(walk.word(place.address)), Strength::kStrong);
    }
  };

  OwnerShape owner_;
  std::array<uint64_t, 2> ends_;  // the head and the tail
  uint64_t vtable_, trailer_offset_;
  std::array<uint64_t, 2> links_;  // to the previous and the next
};

// The variables of its future are the task's own fields.
ShapePointer make_tokio_task_shape(TypeTable& types, NativeType& cell) {
  const Found wrapped = types.find_member(cell.die, {"stage"}).value_or(Found{});
  Die stage = wrapped.type;
  while (stage.is_record() && !variants_of(stage) && !members_of(stage).empty())
    stage = members_of(stage).front().die.type();
  const std::optional<Variants> states = variants_of(stage);
  if (!states) return nullptr;
  const auto add = [&](std::vector<Part>& parts, const Found& member, std::string_view name) {
    if (const Shape* shape = types.shape(types.of(member.type)))
      parts.push_back({member.offset, shape, std::string(name)});
  };
  Range tag;
  if (states->tag) {
    tag.begin = wrapped.offset + states->tag->offset;
    tag.end = tag.begin + std::min(types.of(states->tag->die.type()).size, kWordSize);
  }
  std::vector<Alternative> alternatives;
  for (const Variants::Variant& state : states->variants) {
    Alternative& alternative = alternatives.emplace_back(Alternative{.tag = state.tag, .used = {tag}});
    if (state.tag && tag.size() < kWordSize) *alternative.tag &= (uint64_t{1} << 8 * tag.size()) - 1;
    for (const Member& member : members_of(without_aliases(state.member.type()))) {
      const uint64_t offset = wrapped.offset + member.offset;
      alternative.used.push_back({offset, offset + types.of(member.die.type()).size});
      add(alternative.parts, {offset, member.die.type()}, state.member.name() == "Running" ? "" : "output");
    }
    add(alternative.parts, types.find_member(cell.die, {"scheduler"}).value_or(Found{}), "scheduler");
    add(alternative.parts, types.find_member(cell.die, {"waker"}).value_or(Found{}), "awaiter");
  }
  return make_choice_shape(tag, {wrapped.offset, wrapped.offset + types.of(stage).size}, std::move(alternatives));
}

ShapePointer make_owned_tasks_shape(TypeTable& types, NativeType& list) {
  const Die header = type_argument(list.die, "T");
  const NativeType* trailer = types.named(fmt::format("{}Trailer", kTokioTasks), list.die);
  const Die vtable = pointee_of(type_of_member(types, header, "vtable"));
  const auto ends = offsets_of(types, list.die, {"head", "tail"});
  const auto links = offsets_of(types, trailer ? trailer->die : Die(), {"prev", "next"});
  const std::optional<Found> trailer_offset = types.find_member(vtable, {"trailer_offset"});
  if (!ends || !links || !trailer_offset) return nullptr;
  return std::make_unique<OwnedTasksShape>(*ends, types.find_member(header, {"vtable"})->offset, trailer_offset->offset,
                                           *links);
}

// An executor wraps the future that it is given, in futures of its own or in a Box. This is the outermost that the
// program wrote, or none.
NativeType* programs_future(TypeTable& types, const Die& future) {
  constexpr size_t kLongestSearch = 200;
  std::vector<Die> queue = {future};
  for (size_t next = 0; next < std::min(queue.size(), kLongestSearch); ++next) {
    NativeType& type = types.of(queue[next]);
    if (type.is_closure) {
      const std::string file = closure_source(types.scopes(), type.die).file(DW_AT_decl_file);
      if (names::owner_of_source(file) == names::CodeOwner::kProgram) return &type;
    }
    if (type.die.name().starts_with("alloc::boxed::Box<")) queue.push_back(pointee_of(type.die));
    if (!type.die.is_record()) continue;
    for (const Member& member : members_of(type.die)) queue.push_back(member.die.type());
    for (const auto& variant : variants_of(type.die).value_or(Variants{}).variants)
      queue.push_back(variant.member.type());
  }
  return nullptr;
}

// "task of app::serve at main.rs:12"
trace::TypeId task_id(Walk& walk, const Die& future) {
  TypeTable& types = walk.types();
  NativeType* own = programs_future(types, future);
  std::string name = types.name(own ? *own : types.of(future));
  if (const size_t place = name.find(" at "); own && place != std::string::npos) {
    const std::string path = names::without_arguments(types.scopes().qualified_name(own->die));
    name.replace(0, place, path.substr(0, path.rfind("::")));
  }
  const trace::TypeId id = types.id_without_layout(Language::kRust, "task of " + name, trace::TypeRole::kClosure);
  trace::Type& type = walk.heap().catalog().edit_type(id);
  type.kind = "task";
  type.weaken_advice = weaken_advice(Language::kRust, true);
  return id;
}

// The blocks that begin with one executor's header.
class TaskFinder {
 public:
  TaskFinder(Walk& walk, NativeType& header, bool is_tokio)
      : walk_(walk), types_(walk.types()), header_(header), is_tokio_(is_tokio) {}

  void adopt_all() {
    const std::optional<Found> pointer = types_.find_member(header_.die, {"vtable"});
    const std::optional<Found> state = types_.find_member(header_.die, {"state"});
    if (!pointer || !state) return;
    absl::flat_hash_map<uint64_t, Kind> kinds;
    for (NodeId node = 0; node < walk_.heap().blocks().size(); ++node) {
      const trace::Block& block = walk_.block(node);
      if (block.size < header_.size || walk_.heap().is_claimed(node)) continue;
      const uint64_t vtable = walk_.word(block.address + pointer->offset);
      if (!walk_.heap().module_at(vtable)) continue;
      const auto [entry, is_new] = kinds.try_emplace(vtable);
      if (is_new) entry->second = read_vtable(vtable, pointee_of(pointer->type));
      const Kind& kind = entry->second;
      if (!kind.type || !block_fits(block, kind.size)) continue;
      is_tokio_ ? walk_.adopt({node, kind.id, kind.type, block.address}, Trust::kCertain)
                : adopt_counted_task(node, kind, walk_.word(block.address + state->offset));
    }
  }

 private:
  struct Kind {
    trace::TypeId id = 0;
    NativeType* type = nullptr;  // Tokio's whole task, or async-task's future; null if the vtable is no task's
    uint64_t size = 0;
    NativeType* scheduler = nullptr;
    std::array<uint64_t, 2> offsets{};  // of the future and the scheduler
  };

  Kind read_vtable(uint64_t address, const Die& vtable) {
    const std::string_view name = is_tokio_ ? "poll" : "run";
    const std::optional<Found> slot = types_.find_member(vtable, {name});
    const uint64_t code = slot ? walk_.word(address + slot->offset) : 0;
    // The symbol is asked first, since most vtables are a trait's, whose debug information need not be read.
    if (!contains_any(function_at(walk_.heap(), code), {is_tokio_ ? "tokio" : "async_task"})) return {};
    const Die function = walk_.vtables().function_at(code);
    if (names::without_arguments(function.name()) != name) return {};
    if (is_tokio_) {
      NativeType* cell =
          types_.named(fmt::format("{}Cell{}", kTokioTasks, function.name().substr(name.size())), function);
      return cell ? Kind{task_id(walk_, first_type_argument(cell->die)), cell, cell->size} : Kind{};
    }
    const Found layout = types_.find_member(vtable, {"layout_info"}).value_or(Found{});
    const auto members = offsets_of(types_, pointee_of(layout.type), {"size", "offset_f", "offset_s"});
    const Die future = type_argument(function, "F");
    if (!members || !future) return {};
    const auto number = [&](size_t index) {
      return walk_.word(walk_.word(address + layout.offset) + (*members)[index]);
    };
    return {task_id(walk_, future),
            &types_.of(future),
            number(0),
            &types_.of(type_argument(function, "S")),
            {number(1), number(2)}};
  }

  // The state counts the wakers and the Runnable, and has a flag for the Task.
  void adopt_counted_task(NodeId node, const Kind& kind, uint64_t state) {
    constexpr uint64_t kCompletedOrClosed = 4 | 8, kHasHandle = 16, kOneReference = 256;
    const uint64_t address = walk_.block(node).address, count = state / kOneReference + ((state & kHasHandle) != 0);
    walk_.adopt({node, kind.id, &header_, address}, Trust::kCertain);
    if ((state & kCompletedOrClosed) == 0) walk_.read_later({node, address + kind.offsets.front()}, *kind.type);
    walk_.read_later({node, address + kind.offsets.back()}, *kind.scheduler);
    if (count > 0 && count <= INT32_MAX)
      walk_.count_checker().add(
          {.control = address, .node = node, .strong = static_cast<uint32_t>(count), .is_rust = true});
  }

  Walk& walk_;
  TypeTable& types_;
  NativeType& header_;
  bool is_tokio_;
};

}  // namespace

ShapePointer make_rust_task_shape(TypeTable& types, NativeType& type) {
  if (type.library_name == "core::task::wake::Waker") {
    const auto members = offsets_of(types, type.die, {"data", "vtable"});
    const std::optional<Found> drop =
        types.find_member(pointee_of(type_of_member(types, type.die, "vtable")), {"drop"});
    if (!members || !drop) return nullptr;
    return std::make_unique<TaskPointerShape>(members->front(),
                                              TaskPointerShape::WakerTable{members->back(), drop->offset});
  }
  const std::string_view name = type.die.name().substr(0, type.die.name().find('<'));
  if (name != "Runnable" && name != "Task" && name != "Cell" && name != "LinkedList") return nullptr;
  const std::string path = types.scopes().qualified_name(type.die);
  if (path.starts_with("async_task::") && type.size == kWordSize)
    return std::make_unique<TaskPointerShape>(0, std::nullopt);
  if (path.starts_with(kTokioTasks)) return make_tokio_task_shape(types, type);
  return path.starts_with("tokio::util::linked_list::") ? make_owned_tasks_shape(types, type) : nullptr;
}

void adopt_rust_tasks(Walk& walk) {
  if (!has_rust_types(walk.heap())) return;
  TypeTable& types = walk.types();
  for (const LoadedModule& module : walk.heap().process().modules) {
    if (module.file->describes_types()) types.add_module(*module.file);
  }
  if (NativeType* header = types.named(fmt::format("{}Header", kTokioTasks)))
    TaskFinder(walk, *header, true).adopt_all();
  for (const std::string_view name : {"async_task::header::Header", "async_task::header::Header<()>"}) {
    if (NativeType* header = types.named(name)) TaskFinder(walk, *header, false).adopt_all();
  }
  for (NodeId node = 0; node < walk.heap().blocks().size(); ++node) {
    const StackType& allocated = walk.stack_type(node);
    if (allocated.kind == StackType::Kind::kObject && allocated.type) adopt_rust_channel(walk, node, *allocated.type);
  }
}

}  // namespace heapscope::readers::native
