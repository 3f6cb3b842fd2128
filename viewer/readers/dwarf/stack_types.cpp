#include "readers/dwarf/stack_types.h"

#include <algorithm>

#include "names/brackets.h"
#include "names/known_code.h"
#include "names/type_names.h"
#include "readers/dwarf/control_blocks.h"
#include "readers/dwarf/standard_library.h"
#include "symbols/debug_info.h"

namespace heapscope::readers::native {
namespace {

// What a pointer of any kind points at.
Die target_of(const NativeType& pointer) {
  const Die arrow = pointer.die.is_record() ? method_named(pointer.die, "operator->") : Die();
  return pointee_of(arrow ? arrow.type() : pointer.die);
}

}  // namespace

StackTypes::Role StackTypes::role_of(std::string_view function) {
  // The first match decides.
  static constexpr std::pair<std::string_view, Role> kBeginnings[] = {
      {"std::make_unique", Role::kMakeUnique},
      {"std::__new_allocator::allocate", Role::kAllocator},
      {"__gnu_cxx::new_allocator::allocate", Role::kAllocator},
      {"std::allocator::allocate", Role::kAllocator},
      {"std::_Function_base::_Base_manager::_M_create", Role::kFunctionStore},
      {"std::_Function_base::_Base_manager::_M_init_functor", Role::kFunctionStore},
      {"std::_Function_base::_Base_manager::_M_clone", Role::kFunctionStore},
      {"std::any::_Manager_external::", Role::kFunctionStore},
      {"std::__shared_count::__shared_count", Role::kSharedCount},
      {"std::shared_ptr::shared_ptr", Role::kSharedCount},
      {"std::basic_string::", Role::kString},
      {"alloc::boxed::", Role::kBox},
      {"alloc::rc::", Role::kRc},
      {"alloc::sync::", Role::kRc},
      {"alloc::raw_vec::", Role::kRawVec},
      {"alloc::collections::vec_deque::", Role::kVecDeque},
      {"alloc::string::", Role::kRustString},
      {"alloc::str::", Role::kRustString},
      {"alloc::fmt::", Role::kRustString},
      {"hashbrown::raw::", Role::kHashTable},
  };

  // Rust's "<Type as Trait>::method" belongs to the type, unless that is only a parameter or a slice.
  if (function.starts_with('<')) {
    function.remove_prefix(1);
    size_t trait = function.find(" as ");
    if (trait < function.find("::")) function.remove_prefix(trait + 4);
  }
  using names::Library;
  const bool is_of_rust =
      is_name_of(Library::kRust, function) && names::owner_of_function(function) == names::CodeOwner::kRuntime;
  const bool is_plumbing = function.starts_with("operator new") || is_name_of(Library::kCpp, function) || is_of_rust ||
                           is_name_of(Library::kRustSupport, function);
  if (!is_plumbing) return Role::kProgram;
  std::string bare = names::without_arguments(function);
  for (const auto& [start, role] : kBeginnings) {
    if (!bare.starts_with(start)) continue;
    return role != Role::kString || names::first_argument(function) == "char" ? role : Role::kContainer;
  }
  return is_cpp_container(std::string_view(bare).substr(0, bare.rfind("::"))) ? Role::kContainer : Role::kPlumbing;
}

std::vector<StackTypes::Call>& StackTypes::calls_of(trace::FrameId frame) {
  auto [entry, is_new] = calls_.try_emplace(frame);
  if (!is_new) return entry->second;
  const trace::Frame& source = catalog_.frames[frame];
  symbols::ModuleFile* module = source.module < modules_.size() ? modules_[source.module] : nullptr;
  for (uint32_t depth = 0; depth < source.locations.size(); ++depth) {
    trace::StringId function = source.locations[depth].function;
    auto [role, is_new_function] = roles_.try_emplace(function);
    if (is_new_function) role->second = role_of(catalog_.text(function));
    if (role->second != Role::kPlumbing) entry->second.push_back({role->second, module, frame, depth});
  }
  if (source.locations.empty()) entry->second.push_back({Role::kProgram, module, frame, 0});
  return entry->second;
}

StackType StackTypes::read_cpp_call(Role role, const Die& function) {
  auto object = [this](NativeType& type) { return StackType{Kind::kObject, &type, types_.id(type)}; };
  if (role == Role::kContainer) {
    NativeType* container = types_.class_of(function);
    return container ? StackType{Kind::kStorage, nullptr, types_.storage_id(Language::kCpp, types_.name(*container))}
                     : StackType{};
  }
  if (role == Role::kSharedCount) return {Kind::kControlBlock, nullptr, control_block_id(types_)};

  Die made = role == Role::kMakeUnique ? first_type_argument(function) : pointee_of(function.type());
  if (role == Role::kFunctionStore) {
    NativeType* manager = types_.class_of(function);
    made = manager ? first_type_argument(manager->die) : Die();
  }
  if (!made) return {};
  NativeType& type = types_.of(made);
  if (role != Role::kAllocator) {
    if (type.die.tag() != DW_TAG_array_type) return object(type);
    return {Kind::kArray, nullptr, types_.array_id(types_.of(type.die.type()))};
  }
  if (type.library_name == "std::__function::__func") {
    Die callable = first_type_argument(type.die);
    return callable ? StackType{Kind::kStorage, nullptr, types_.id(types_.of(callable))} : StackType{};
  }
  if (std::optional<ControlLayout> layout = control_layout(types_, types_.name(type), &type)) {
    bool has_object = layout->kind == ControlKind::kInPlace && layout->object;
    trace::TypeId id = has_object ? types_.id(*layout->object) : control_block_id(types_, *layout);
    if (has_object) types_.set_header_size(id, layout->offset);
    return {Kind::kControlBlock, &type, id};
  }
  return {Kind::kArray, &type};  // named later, and only if no container claims it
}

StackType StackTypes::read_rust_call(Role role, const Die& function) {
  std::string_view argument_name = names::first_argument(function.name());
  Die argument = type_argument(function, "T");
  if (!argument) {
    // With debuginfo=1 the function's name is all that there is.
    bool is_inner = is_rust_counted_block(names::without_arguments(argument_name));
    if (role != Role::kBox || !function.name().starts_with("new<")) return {};
    std::string name = names::tidy_rust_name(is_inner ? names::first_argument(argument_name) : argument_name);
    return {Kind::kObject, nullptr, types_.id_without_layout(Language::kRust, name)};
  }
  NativeType* type = &types_.of(argument);
  if (role == Role::kRawVec) return {Kind::kStorage, type};
  if (role == Role::kHashTable) return {Kind::kStorage, nullptr, rust_table_id(types_, *type)};
  if (argument_name.starts_with('[') || argument_name == "str" || argument_name.starts_with("dyn ")) {
    return {Kind::kStorage, nullptr,
            types_.id_without_layout(Language::kRust, names::tidy_rust_name(argument_name), trace::TypeRole::kStorage)};
  }
  // The T of these is a slice's element.
  std::string name = names::without_arguments(types_.scopes().qualified_name(function));
  if (name.find("slice") != std::string::npos || name.find("from_iter") != std::string::npos)
    return {Kind::kStorage, nullptr, types_.array_id(*type)};
  if (type->library_name.ends_with("::MaybeUninit")) type = &types_.of(first_type_argument(type->die));
  if (trace::TypeId node = rust_node_id(types_, *type)) return {Kind::kStorage, nullptr, node};
  if (role == Role::kBox && !is_rust_counted_block(type->library_name)) return {Kind::kObject, type, types_.id(*type)};
  if (role == Role::kBox) type = &types_.of(first_type_argument(type->die));
  types_.set_header_size(types_.id(*type), rust_value_offset(types_.alignment(*type)));
  return {Kind::kRustCounted, type, types_.id(*type)};
}

Die StackTypes::function_of(const Call& call) {
  symbols::DebugInfo* info = call.module && call.module->describes_types() ? call.module->debug_info() : nullptr;
  std::vector<Die> functions = info ? info->calls_at(catalog_.frames[call.frame].offset - 1) : std::vector<Die>();
  return call.depth < functions.size() ? functions[call.depth] : Die();
}

const StackType& StackTypes::type_of(Call& call) {
  if (call.type) return *call.type;
  if (call.role == Role::kString)
    return call.type.emplace(StackType{Kind::kStorage, nullptr, types_.storage_id(Language::kCpp, "std::string")});
  Die function = function_of(call);
  if (!function) return call.type.emplace();
  return call.type.emplace(call.role >= Role::kBox ? read_rust_call(call.role, function)
                                                   : read_cpp_call(call.role, function));
}

// The innermost template that knows a type decides, except that an allocator's elements are named after the container
// further out. The search ends at the program's own code, whose callers say nothing about this block.
StackType StackTypes::find(trace::StackId stack) {
  constexpr int kDeepestLibrary = 32;
  NativeType* element = nullptr;
  bool is_buffer = false;
  auto rust_buffer = [&](std::string_view container) {
    return StackType{Kind::kStorage, nullptr, rust_buffer_id(types_, container, element)};
  };
  auto unclaimed = [&]() -> StackType {
    if (!element) return {};
    return element->language == Language::kRust ? rust_buffer("Vec")
                                                : StackType{Kind::kArray, element, types_.array_id(*element)};
  };

  for (int depth = 0; stack != 0 && depth < kDeepestLibrary; ++depth, stack = catalog_.stacks[stack].caller) {
    for (Call& call : calls_of(catalog_.stacks[stack].frame)) {
      switch (call.role) {
        case Role::kProgram:
          return unclaimed();
        case Role::kAllocator:
        case Role::kRawVec:
          is_buffer = true;
          if (!element && type_of(call).id != 0) return type_of(call);
          if (!element) element = type_of(call).type;
          break;
        case Role::kContainer:
          if (!is_buffer) return {};
          return type_of(call).id != 0 ? type_of(call) : unclaimed();
        case Role::kString:
          return type_of(call);
        case Role::kVecDeque:
          return element ? rust_buffer("VecDeque") : StackType{};
        case Role::kRustString:
          if (!is_buffer || (element && types_.name(*element) != "u8")) return unclaimed();
          element = nullptr;
          return rust_buffer("String");
        default:
          if (is_buffer) return unclaimed();
          if (type_of(call).id != 0 || call.role < Role::kBox) return type_of(call);
      }
    }
  }
  return unclaimed();
}

const std::vector<Die>& StackTypes::types_on_line(const Call& call) {
  auto [entry, is_new] = types_on_lines_.try_emplace(&call);
  Die function = is_new ? function_of(call) : Die();
  if (!function) return entry->second;
  uint32_t line = catalog_.frames[call.frame].locations[call.depth].line;
  // A function template that allocates and returns a smart pointer is a factory, such as make_ref<T>.
  if (first_type_argument(function) && !is_pointer(function.type()))
    entry->second.push_back(target_of(types_.of(function.type())));
  for (std::vector<Die> scopes = {function}; !scopes.empty();) {
    Die scope = scopes.back();
    scopes.pop_back();
    for (const Die& child : scope.children()) {
      if (child.tag() == DW_TAG_lexical_block) scopes.push_back(child);
      if (child.tag() == DW_TAG_variable && child.number(DW_AT_decl_line) == line) {
        entry->second.push_back(target_of(types_.of(child.type())));
      } else if (child.tag() == DW_TAG_inlined_subroutine && child.number(DW_AT_call_line) == line) {
        // Other objects on the line are mostly the library's: arguments, and the smart pointer that takes the new one.
        NativeType* owner = types_.class_of(child);
        bool is_constructor =
            owner && names::without_arguments(owner->die.name()) == names::without_arguments(child.name());
        const Die target = is_constructor ? target_of(*owner) : Die();
        if (target || (is_constructor && owner->library_name.empty()))
          entry->second.push_back(target ? target : owner->die);
      }
    }
  }
  return entry->second;
}

NativeType* StackTypes::find_on_line(trace::StackId stack, uint64_t size) {
  if (stack == 0) return nullptr;
  const std::vector<Call>& calls = calls_of(catalog_.stacks[stack].frame);
  if (calls.empty() || calls.front().depth != 0 || calls.front().role != Role::kProgram) return nullptr;
  NativeType* made = nullptr;
  for (const Die& candidate : types_on_line(calls.front())) {
    NativeType& type = types_.of(candidate);
    if (!type.die.is_record() || type.size != size || size == 0) continue;
    if (made && made != &type) return nullptr;
    made = &type;
  }
  return made;
}

void StackTypes::remember(trace::StackId stack, const StackType& type) {
  if (type.id == 0) return;
  auto [entry, is_new] = index_of_found_.try_emplace(std::tuple(type.kind, type.type, type.id), found_.size());
  if (is_new) found_.push_back(type);
  if (stack >= index_of_stack_.size()) index_of_stack_.resize(catalog_.stacks.size());
  index_of_stack_[stack] = entry->second;
  catalog_.stack_types.push_back({stack, type.id});
}

void StackTypes::add(std::span<const trace::StackId> stacks, std::span<symbols::ModuleFile* const> modules) {
  modules_.assign(modules.begin(), modules.end());
  for (trace::StackId stack : stacks) remember(stack, find(stack));
}

void StackTypes::learn_from(std::span<const trace::Block> blocks) {
  absl::flat_hash_map<trace::StackId, trace::TypeId> common_types;  // 0 where a stack's blocks differ
  std::pair<trace::StackId, trace::TypeId> previous;                // neighbours are mostly alike
  for (const trace::Block& block : blocks) {
    if (std::exchange(previous, {block.stack, block.type}) == std::pair(block.stack, block.type)) continue;
    if (block.stack == 0 || of(block.stack).id != 0) continue;
    trace::TypeId& common = common_types.try_emplace(block.stack, block.type).first->second;
    if (common != block.type) common = 0;
  }
  for (auto [stack, id] : common_types) {
    const trace::Type& type = catalog_.types[id];
    if (type.language == "C++" && type.has_layout && (type.kind == "class" || type.kind == "struct"))
      remember(stack, {.id = id});
  }
}

}  // namespace heapscope::readers::native
