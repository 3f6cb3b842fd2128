#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

#include "readers/dwarf/type_table.h"

namespace heapscope::readers::native {

// What a stack allocates.
struct StackType {
  enum class Kind : uint8_t {
    kUnknown,
    kObject,        // one `type`
    kControlBlock,  // of std::shared_ptr; `type` is the control block's
    kRustCounted,   // the counts of an Rc or Arc, then one `type`
    kArray,         // from an allocator, for an unknown container; `type` is the element's, if known
    kStorage,       // a standard container's
  };
  Kind kind = Kind::kUnknown;
  NativeType* type = nullptr;
  trace::TypeId id = 0;
};

// Reads the types of blocks from the library's templates that allocated them: make_unique<T>, allocator<T>, Box<T>.
class StackTypes {
 public:
  StackTypes(trace::Catalog& catalog, TypeTable& types) : catalog_(catalog), types_(types) {}

  void add(std::span<const trace::StackId> stacks, std::span<symbols::ModuleFile* const> modules);
  // A C++ `new` always makes the same type, so what a snapshot found out also names the blocks that were freed.
  void learn_from(std::span<const trace::Block> blocks);

  const StackType& of(trace::StackId stack) const {
    return found_[stack < index_of_stack_.size() ? index_of_stack_[stack] : 0];
  }
  bool has_any() const { return found_.size() > 1; }

  // The type of a block from `new` or malloc, to which no template gives one. It is the type of this size that the
  // allocating line constructs, or that a plain or smart pointer on that line points at. Null if there is none.
  NativeType* made_on_line(trace::StackId stack, uint64_t size) {
    Made& made = recently_made_[stack % recently_made_.size()];
    if (made.stack != stack || made.size != size) made = {stack, size, find_on_line(stack, size)};
    return made.type;
  }

 private:
  using Kind = StackType::Kind;

  // What a function says about the allocations beneath it.
  enum class Role : uint8_t {
    kPlumbing,  // nothing
    kProgram,   // ends the search
    kMakeUnique,
    kAllocator,
    kFunctionStore,
    kSharedCount,
    kContainer,
    kString,
    kBox,
    kRc,
    kRawVec,
    kVecDeque,
    kRustString,
    kHashTable,
  };

  struct Call {
    Role role;
    symbols::ModuleFile* module;
    trace::FrameId frame;
    uint32_t depth;  // among the frame's inlined calls
    std::optional<StackType> type;
  };

  struct Made {
    trace::StackId stack = 0;
    uint64_t size = 0;
    NativeType* type = nullptr;
  };

  static Role role_of(std::string_view function);
  std::vector<Call>& calls_of(trace::FrameId frame);
  Die function_of(const Call& call);
  const StackType& type_of(Call& call);
  StackType read_cpp_call(Role role, const Die& function);
  StackType read_rust_call(Role role, const Die& function);
  StackType find(trace::StackId stack);
  void remember(trace::StackId stack, const StackType& type);
  const std::vector<Die>& types_on_line(const Call& call);
  NativeType* find_on_line(trace::StackId stack, uint64_t size);

  trace::Catalog& catalog_;
  TypeTable& types_;
  absl::flat_hash_map<trace::StringId, Role> roles_;
  absl::flat_hash_map<trace::FrameId, std::vector<Call>> calls_;
  std::vector<symbols::ModuleFile*> modules_;
  absl::flat_hash_map<const Call*, std::vector<Die>> types_on_lines_;
  std::vector<StackType> found_ = {StackType{}};
  absl::flat_hash_map<std::tuple<StackType::Kind, NativeType*, trace::TypeId>, uint32_t> index_of_found_;
  std::vector<uint32_t> index_of_stack_;
  std::array<Made, 1024> recently_made_;
};

}  // namespace heapscope::readers::native
