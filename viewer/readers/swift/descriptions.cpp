#include "readers/swift/descriptions.h"

#include <fmt/core.h>

#include "names/type_names.h"
#include "support/text.h"

namespace heapscope::readers::swift {
namespace {

constexpr std::string_view kCaptureAdvice = "capture it weakly, as in [weak self]";

// A closure that captures one object has no context of its own, so the field is all that a path shows of it.
std::string_view advice_for(const ValueLayout& field) {
  const std::string& type = field.type->name;
  if (field.strength != trace::Strength::kStrong) return "";
  if (type.find(" -> ") != std::string::npos) return "the closure captures it: write [weak self]";
  const bool is_optional = type.starts_with("Optional<") && field.members.size() == 1;
  if ((is_optional ? *field.members[0].layout : field).kind == ValueLayout::Kind::kReference) return "";
  return "hold it through a weak var inside this value, or capture it with [weak self]";
}

// The toolchain's classes that hold on to the program's objects until they are told to stop.
std::string_view release_advice_for(std::string_view type) {
  static constexpr std::pair<std::string_view, std::string_view> kCalls[] = {
      {"URLSession", "call finishTasksAndInvalidate() or invalidateAndCancel() on the URLSession"},
      {"Timer", "write [weak self] in the Timer's block, which on Linux it keeps even after invalidate()"},
      {"DispatchSource", "call cancel() on the DispatchSource, or write [weak self] in its handlers"},
      {"AsyncStream._Storage", "call finish() on the continuation, or write [weak self] in its onTermination"},
      {"AsyncThrowingStream._Storage", "call finish() on the continuation, or write [weak self] in its onTermination"},
  };
  const std::string name = "." + names::without_arguments(type);
  for (const auto& [handle, call] : kCalls) {
    if (name.ends_with("." + std::string(handle))) return call;
  }
  return "";
}

// "closure #1 in Kettle.arm(_:)" gives "arm(_:)", and "Kettle.onBoil.getter" gives "onBoil.getter".
std::string_view bare_function(std::string_view function) {
  if (const size_t in = function.rfind(" in "); in != std::string_view::npos) function.remove_prefix(in + 4);
  const size_t parameters = function.rfind('(');
  const size_t dot = parameters != std::string_view::npos ? function.rfind('.', parameters) : function.find('.');
  return dot != std::string_view::npos ? function.substr(dot + 1) : function;
}

// Where the closure's body starts. Its function is a forwarder, whose symbol is the body's with "TA" after it.
symbols::SourceLocation body_of_closure(Heap& heap, uint64_t function) {
  const LoadedModule* module = heap.module_at(function);
  const auto forwarder = module != nullptr ? module->file->symbol_at(function - module->bias) : std::nullopt;
  if (!forwarder || forwarder->name.find("fU") == std::string_view::npos) return {};
  const auto body = module->file->has_debug_info()
                        ? module->file->find_symbol(forwarder->name.substr(0, forwarder->name.rfind("TA")))
                        : std::nullopt;
  const std::vector<symbols::SourceLocation> locations = module->file->locate(body.value_or(*forwarder).address + 1);
  return locations.empty() ? symbols::SourceLocation() : locations.back();
}

}  // namespace

void Descriptions::fill(trace::Type& type, const ValueLayout& layout, std::span<const std::string> declared_in) {
  type.has_layout = true;
  type.size = layout.size;
  type.alignment = layout.alignment;
  type.stride = layout.stride();
  type.retains_per_copy = layout.retains;
  for (const Member& member : layout.members) {
    const size_t index = type.fields.size();
    type.fields.push_back({.name = member.name,
                           .type = member.layout->type->name,
                           .offset = member.offset,
                           .size = member.layout->size,
                           .strength = member.layout->strength,
                           .declared_in = index < declared_in.size() ? declared_in[index] : ""});
    const std::string& base = type.fields.back().declared_in;
    type.fields.back().is_library = !base.empty() && is_toolchain_module(base.substr(0, base.find('.')));
    if (type.role != trace::TypeRole::kClosure) type.fields.back().weaken_advice = advice_for(*member.layout);
  }
  for (const Member& member : layout.members) add_value(*member.layout);
}

void Descriptions::add_value(const ValueLayout& layout) {
  const Type& type = *layout.type;
  if (!layout.is_known() || !added_values_.insert(&layout).second) return;
  const bool is_nominal = type.kind == Type::Kind::kStruct || type.kind == Type::Kind::kEnum;
  // The toolchain's types are worth a layout only where an author could have named them.
  if (layout.has_private_members && type.name.starts_with('_')) return;
  if (!is_nominal || layout.kind == ValueLayout::Kind::kOpaque) {
    for (const Member& member : layout.members) add_value(*member.layout);
    return;
  }
  const trace::TypeId id = catalog_.intern_type(kLanguage, type.name);
  if (catalog_.types[id].has_layout) return;
  catalog_.edit_type(id).kind = type.kind == Type::Kind::kStruct ? "struct" : "enum";
  fill(catalog_.edit_type(id), layout);
}

trace::TypeId Descriptions::of_object(const Instance& instance, std::string_view name) {
  constexpr uint16_t kIsActor = 1 << 7;
  const trace::TypeId id = catalog_.intern_type(kLanguage, name);
  if (catalog_.types[id].has_layout || instance.kind == Instance::Kind::kUnknown) return id;
  trace::Type& type = catalog_.edit_type(id);
  if (instance.kind == Instance::Kind::kBox) {
    type.kind = "box";
  } else {
    const bool is_actor = (images_.metadata().own_flags(instance.fields.type->descriptor) & kIsActor) != 0;
    type.kind = is_actor ? "actor" : "class";
  }
  if (instance.kind != Instance::Kind::kClass && instance.kind != Instance::Kind::kString) {
    type.role = trace::TypeRole::kStorage;
  }
  type.weaken_advice = "declare it weak var, or unowned let if it never outlives its target";
  if (instance.kind == Instance::Kind::kClass)
    type.is_library = is_toolchain_module(images_.module_of(instance.fields.type->descriptor));
  if (type.is_library) type.release_advice = release_advice_for(name);
  fill(type, instance.fields, instance.declared_in);
  type.retains_per_copy = 0;  // an object is not copied
  for (const ValueLayout* element : {instance.element, instance.value}) {
    if (element != nullptr) add_value(*element);
  }
  return id;
}

trace::TypeId Descriptions::of_box(const Instance& context) {
  const auto [entry, is_new] = boxes_.try_emplace(&context);
  if (is_new) {
    Instance box = context;
    box.kind = Instance::Kind::kBox;
    const std::vector<Member>& members = context.fields.members;
    entry->second = of_object(box, members.size() == 1 ? "box of " + members[0].layout->type->name : "box");
  }
  return entry->second;
}

// A context is made where its closure is written.
symbols::SourceLocation Descriptions::closure_site(trace::StackId stack, uint64_t function) {
  symbols::SourceLocation site;
  for (const trace::Location& location : catalog_.frames[catalog_.stacks[stack].frame].locations) {
    site = {catalog_.text(location.function), catalog_.text(location.file), location.line};
    if (is_in_source(site)) return site;
  }
  const auto [body, is_new] = bodies_.try_emplace(function);
  if (is_new) body->second = body_of_closure(heap_, function);
  if (!body->second.function.empty()) site = body->second;
  return is_in_source(site) ? site : symbols::SourceLocation{site.function};
}

trace::TypeId Descriptions::of_closure(const Instance& context, trace::StackId allocated_by, uint64_t function) {
  const auto [entry, is_new] = closures_.try_emplace({&context, allocated_by});
  if (!is_new) return entry->second;
  const symbols::SourceLocation site = closure_site(allocated_by, function);
  std::string name = function != 0 || context.fields.members.size() > 1 ? "closure" : "box or closure";
  if (!site.function.empty()) name += fmt::format(" in {}", bare_function(site.function));
  if (site.line != 0) name += fmt::format(" at {}:{}", base_name(site.file), site.line);
  const trace::TypeId id = entry->second = catalog_.intern_type(kLanguage, name);
  if (!catalog_.types[id].kind.empty()) return id;
  trace::Type& type = catalog_.edit_type(id);
  type.kind = "closure";
  type.role = trace::TypeRole::kClosure;
  type.weaken_advice = kCaptureAdvice;
  const LoadedModule* module = heap_.module_at(function);
  type.is_library = module != nullptr && heap_.is_library(*module);
  type.file = site.file;
  type.line = site.line;
  if (!context.fields.members.empty()) fill(type, context.fields);
  return id;
}

void Descriptions::add_declared_types() {
  for (const uint64_t descriptor : images_.declarations()) {
    if (images_.metadata().parameter_count(descriptor) != 0 || is_toolchain_module(images_.module_of(descriptor)))
      continue;
    const Type& type = *layouts_.types().nominal(descriptor);
    if (type.kind != Type::Kind::kClass) {
      add_value(layouts_.of(type));
    } else if (const Instance instance = instances_.of_class(type); instance.kind == Instance::Kind::kClass) {
      of_object(instance, type.name);
    }
  }
}

}  // namespace heapscope::readers::swift
