#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string_view>
#include <tuple>
#include <vector>

#include "objects/native/type_table.h"

namespace heapscope::objects::native {

// What a stack allocates.
struct StackType {
  enum class Kind : uint8_t {
    kUnknown,
    kObject,        // one `type`
    kControlBlock,  // of std::shared_ptr; `type` is the control block's
    kRustCounted,   // the counts of an Rc or Arc, then one `type`
    kArray,         // from an allocator, for an unknown container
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
  const StackType& of(trace::StackId stack) const {
    return found_[stack < index_of_stack_.size() ? index_of_stack_[stack] : 0];
  }
  bool has_any() const { return found_.size() > 1; }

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

  static Role role_of(std::string_view function);
  std::vector<Call>& calls_of(trace::FrameId frame, std::span<symbols::ModuleFile* const> modules);
  const StackType& type_of(Call& call);
  StackType read_cpp_call(Role role, const Die& function);
  StackType read_rust_call(Role role, const Die& function);
  StackType find(trace::StackId stack, std::span<symbols::ModuleFile* const> modules);

  trace::Catalog& catalog_;
  TypeTable& types_;
  absl::flat_hash_map<trace::StringId, Role> roles_;
  absl::flat_hash_map<trace::FrameId, std::vector<Call>> calls_;
  std::vector<StackType> found_ = {StackType{}};
  absl::flat_hash_map<std::tuple<StackType::Kind, NativeType*, trace::TypeId>, uint32_t> index_of_found_;
  std::vector<uint32_t> index_of_stack_;
};

}  // namespace heapscope::objects::native
