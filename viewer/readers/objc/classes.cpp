#include "readers/objc/classes.h"

#include <algorithm>

#include "abi/runtime_facts.h"
#include "readers/common/reader.h"
#include "readers/objc/setters.h"

namespace heapscope::readers::objc {
namespace {

using trace::Strength;
using Kind = EncodedType::Kind;

using ClassRecord = protocol::objc::Class<protocol::Remote>;
using MethodRecord = protocol::objc::Method<protocol::Remote>;
using MethodList = protocol::objc::MethodList<protocol::Remote>;

struct IvarRecord {
  uint64_t name, encoding;
  uint32_t offset;
};

constexpr uint32_t kMostMembers = 1 << 16;

// A class has a list of methods for each category, and then its own.
std::vector<std::vector<MethodRecord>> method_lists(Heap& heap, uint64_t type) {
  constexpr size_t kMostLists = 1024;
  std::vector<std::vector<MethodRecord>> lists;
  for (uint64_t list = word_at(heap, type + offsetof(ClassRecord, methods)); list != 0 && lists.size() < kMostLists;
       list = word_at(heap, list)) {
    auto& methods = lists.emplace_back(std::min(half_word_at(heap, list + offsetof(MethodList, count)), kMostMembers));
    if (!heap.read(list + sizeof(MethodList), std::as_writable_bytes(std::span(methods)))) methods.clear();
  }
  return lists;
}

// What the libraries' sources say about variables through which cycles often run.
struct KnownIvar {
  std::string_view owner, name;
  Strength strength;
};

constexpr KnownIvar kKnownIvars[] = {
    {"NSTimer", "_target", Strength::kStrong},
    {"NSTimer", "_info", Strength::kStrong},
    {"GSTimedPerformer", "target", Strength::kStrong},
    {"GSTimedPerformer", "argument", Strength::kStrong},
    {"NSInvocationOperation", "_invocation", Strength::kStrong},
    {"GSNonretainedObjectValue", "data", Strength::kUnowned},
    {"GSPointerValue", "data", Strength::kUnowned},
    {"OFTimer", "_target", Strength::kStrong},
    {"OFPair", "_firstObject", Strength::kStrong},
    {"OFPair", "_secondObject", Strength::kStrong},
};

void learn_from_library(std::span<Ivar> own) {
  for (Ivar& ivar : own) {
    if (ivar.strength == Strength::kRaw && ivar.name == "_delegate") ivar.strength = Strength::kUnowned;
    for (const KnownIvar& known : kKnownIvars) {
      if (known.owner == ivar.declared_in && known.name == ivar.name) ivar.strength = known.strength;
    }
  }
}

// A word with its lowest bit set holds the bits itself; any other points at a length and 32-bit words.
bool has_bit(Heap& heap, uint64_t bitmap, size_t index) {
  if ((bitmap & 1) != 0) return index < 63 && (bitmap >> (index + 1) & 1) != 0;
  return index / 32 < half_word_at(heap, bitmap) &&
         (half_word_at(heap, bitmap + 4 + index / 32 * 4) >> index % 32 & 1) != 0;
}

std::string_view release_advice_for(const Class& type) {
  if (type.is_a("NSInvocation")) return "do not send -retainArguments, or drop the invocation when it is done";
  return type.is_a("NSTimer") || type.is_a("OFTimer") ? "invalidate the timer when it is done" : "";
}

}  // namespace

bool Class::is_a(std::string_view ancestor) const {
  const Class* type = this;
  while (type != nullptr && type->name != ancestor) type = type->superclass;
  return type != nullptr;
}

const Ivar* Class::ivar(std::string_view wanted) const {
  const auto found = std::find_if(ivars.begin(), ivars.end(), [&](const Ivar& one) { return one.name == wanted; });
  return found != ivars.end() ? &*found : nullptr;
}

const Class* Classes::at(uint64_t address, int depth) {
  constexpr int kDeepest = 256;
  const auto [entry, is_new] = classes_.try_emplace(address);
  std::optional<Class>& known = entry->second;
  if (!is_new) return known ? &*known : nullptr;
  const std::optional<ClassRecord> record = heap_.read<ClassRecord>(address);
  if (!record || (record->info & ClassRecord::kIsClass) == 0 || depth == kDeepest) return nullptr;

  Class type{.name = heap_.read_string(record->name), .address = address, .instance_size = record->instance_size};
  if (type.name.empty()) return nullptr;
  type.is_objfw = type.name == "OFObject";
  if (record->superclass != 0) {
    type.superclass = at(record->superclass, depth + 1);
    if (type.superclass == nullptr) return nullptr;
    type.ivars = type.superclass->ivars;
    type.is_objfw = type.superclass->is_objfw;
    const std::vector<Fact>& facts = heap_.process().facts;
    type.overrides_retain =
        type.superclass->overrides_retain ||
        std::binary_search(facts.begin(), facts.end(), Fact{Runtime::kObjc, protocol::kOverridesRetain, address, 0});
  }
  const LoadedModule* module = heap_.module_at(address);
  type.is_library = module != nullptr &&
                    (file_name(*module).starts_with("libgnustep-base") || file_name(*module).starts_with("libobjfw."));
  read_own_ivars(type, address);
  return &known.emplace(std::move(type));
}

void Classes::read_own_ivars(Class& type, uint64_t address) {
  const uint64_t list = word_at(heap_, address + offsetof(ClassRecord, ivars));
  const size_t inherited = type.ivars.size();
  for (uint32_t index = 0; index < std::min(half_word_at(heap_, list), kMostMembers); index++) {
    const std::optional<IvarRecord> record = heap_.read<IvarRecord>(list + kWordSize + index * sizeof(IvarRecord));
    if (!record || record->offset > type.instance_size) break;
    Ivar ivar{.name = heap_.read_string(record->name),
              .type = decode_type(heap_.read_string(record->encoding)).value_or(EncodedType{"(unknown)", UINT32_MAX}),
              .offset = record->offset,
              .declared_in = type.name};
    ivar.type.size = std::min(ivar.type.size, type.instance_size - ivar.offset);
    if (!type.ivars.empty() && type.ivars.back().offset < ivar.offset) {
      Ivar& previous = type.ivars.back();
      previous.type.size = std::min(previous.type.size, ivar.offset - previous.offset);
    }
    if (ivar.type.kind != Kind::kOther) {
      ivar.strength = Strength::kRaw;
      ivar.field = heap_.catalog().intern(ivar.name);
    }
    type.ivars.push_back(std::move(ivar));
  }
  const std::span<Ivar> own = std::span(type.ivars).subspan(inherited);
  if (std::none_of(own.begin(), own.end(), [](const Ivar& ivar) { return ivar.field != 0; })) return;
  learn_from_setters(address, own);
  if (type.is_library) learn_from_library(own);
  if (type.is_objfw) learn_from_arc(type, address, own);
}

void Classes::learn_from_arc(Class& type, uint64_t address, std::span<Ivar> own) {
  if ((word_at(heap_, address + offsetof(ClassRecord, info)) & ClassRecord::kHasArcTables) == 0) return;
  const uint64_t strong = word_at(heap_, address + ClassRecord::kStrongIvarsOffset);
  const uint64_t weak = word_at(heap_, address + ClassRecord::kWeakIvarsOffset);
  for (size_t index = 0; index < own.size(); index++) type.uses_arc |= has_bit(heap_, strong, index);
  for (size_t index = 0; index < own.size(); index++) {
    if (own[index].type.kind != Kind::kObject) continue;
    if (has_bit(heap_, weak, index)) {
      own[index].strength = Strength::kWeak;
    } else if (type.uses_arc) {
      own[index].strength = has_bit(heap_, strong, index) ? Strength::kStrong : Strength::kUnowned;
    }
  }
}

void Classes::learn_from_setters(uint64_t address, std::span<Ivar> own) {
  for (const std::vector<MethodRecord>& methods : method_lists(heap_, address)) {
    for (const MethodRecord& method : methods) {
      if (!heap_.read_string(method.encoding).starts_with("v24@0:8@")) continue;
      const std::optional<Setter> setter = recognise_setter(heap_, method.implementation);
      for (Ivar& ivar : own) {
        if (setter && setter->offset == ivar.offset && ivar.type.kind == Kind::kObject &&
            ivar.strength != Strength::kStrong) {
          ivar.strength = setter->retains ? Strength::kStrong : Strength::kUnowned;
        }
      }
    }
  }
}

Range Classes::code_of(const Class& type) {
  Range code{UINT64_MAX, 0};
  for (const uint64_t address : {type.address, word_at(heap_, type.address)}) {
    const std::vector<std::vector<MethodRecord>> lists = method_lists(heap_, address);
    if (lists.empty()) continue;
    for (const MethodRecord& method : lists.back()) {
      code = {std::min(code.begin, method.implementation), std::max(code.end, method.implementation)};
    }
  }
  return code;
}

const Class* Classes::of_block(NodeId block) {
  if (block == trace::kNoNode) return nullptr;
  const ObjectTag& tag = heap_.tag(block);
  if (tag.runtime != Runtime::kObjc) return nullptr;
  // A freed object that is kept as a zombie, or one in the middle of being freed, has another class.
  if (word_at(heap_, heap_.blocks()[block].address + tag.offset) != tag.handle) return nullptr;
  const Class* type = at(tag.handle);
  return type != nullptr && tag.offset + type->instance_size <= heap_.blocks()[block].size ? type : nullptr;
}

Strength Classes::owning(uint64_t value) {
  const NodeId block = heap_.block_at(value);
  if (block == trace::kNoNode || heap_.blocks()[block].address + heap_.tag(block).offset != value)
    return Strength::kRaw;
  if (heap_.tag(block).runtime == Runtime::kBlocks) return Strength::kStrong;
  const Class* type = of_block(block);
  return type != nullptr && heap_.tag(block).offset == kHeaderSize && !type->overrides_retain ? Strength::kStrong
                                                                                              : Strength::kRaw;
}

void Classes::describe(const Class& type, uint64_t header_size, trace::TypeId id) {
  if (id == 0 || heap_.catalog().types[id].has_layout) return;
  // A private class goes by the name of a public ancestor.
  const Class* ancestor = &type;
  while (ancestor != nullptr && ancestor->name != heap_.catalog().types[id].name) ancestor = ancestor->superclass;
  const Class& named = ancestor != nullptr ? *ancestor : type;
  trace::Type& entry = heap_.catalog().edit_type(id);
  entry.kind = "class";
  entry.weaken_advice = named.uses_arc ? "declare it __weak" : "make it an assign property, or do not retain it";
  entry.release_advice = release_advice_for(named);
  entry.is_library = named.is_library;
  entry.has_layout = true;
  entry.size = entry.stride = named.instance_size;
  entry.alignment = kWordSize;
  entry.header_size = header_size;
  for (const Ivar& ivar : named.ivars) {
    entry.alignment = std::max(entry.alignment, ivar.type.alignment);
    entry.fields.push_back({.name = ivar.name,
                            .type = ivar.type.name,
                            .offset = ivar.offset,
                            .size = ivar.type.size,
                            .strength = ivar.strength,
                            .declared_in = ivar.declared_in == named.name ? "" : ivar.declared_in});
  }
}

}  // namespace heapscope::readers::objc
