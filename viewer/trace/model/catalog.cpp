#include "trace/model/catalog.h"

#include <algorithm>
#include <stdexcept>

namespace heapscope::trace {
namespace {

std::string type_key(std::string_view language, std::string_view name) {
  return std::string(language).append(1, '\0').append(name);
}

void note_edit(std::vector<uint32_t>& edits, uint32_t id) {
  if (edits.empty() || edits.back() != id) edits.push_back(id);
}

}  // namespace

Catalog::Catalog() : strings(1), modules(1), frames(1), stacks(1), types(1) {}

StringId Catalog::intern(std::string_view text) {
  for (; indexed_strings_ < strings.size(); ++indexed_strings_) {
    string_ids_.emplace(strings[indexed_strings_], static_cast<StringId>(indexed_strings_));
  }
  if (const auto found = string_ids_.find(text); found != string_ids_.end()) return found->second;
  if (strings.size() >= kMostStrings) {
    throw std::length_error("a trace can hold at most " + std::to_string(kMostStrings) + " different names");
  }
  strings.emplace_back(text);
  return static_cast<StringId>(strings.size() - 1);
}

StringId Catalog::intern_field(std::string_view path, EdgeFlags flags) {
  const StringId id = intern(path);
  if (id >= field_flags_.size()) field_flags_.resize(id + 1);
  field_flags_[id] |= flags;
  return id;
}

TypeId Catalog::intern_type(std::string_view language, std::string_view name) {
  for (; indexed_types_ < types.size(); ++indexed_types_) {
    const Type& type = types[indexed_types_];
    type_ids_.emplace(type_key(type.language, type.name), static_cast<TypeId>(indexed_types_));
  }
  if (const auto found = type_ids_.find(type_key(language, name)); found != type_ids_.end()) return found->second;
  types.push_back({.name = std::string(name), .language = std::string(language)});
  return static_cast<TypeId>(types.size() - 1);
}

Frame& Catalog::edit_frame(FrameId id) {
  note_edit(edits_.frames, id);
  return frames[id];
}

Type& Catalog::edit_type(TypeId id) {
  note_edit(edits_.types, id);
  return types[id];
}

Process& Catalog::edit_process(ProcessId id) {
  note_edit(edits_.processes, id);
  return processes[id];
}

Thread& Catalog::edit_thread(ThreadId id) {
  note_edit(edits_.threads, id);
  return threads[id];
}

void Catalog::add_note(ProcessId id, std::string_view note) {
  const auto& notes = processes[id].notes;
  if (std::find(notes.begin(), notes.end(), note) == notes.end()) edit_process(id).notes.emplace_back(note);
}

}  // namespace heapscope::trace
