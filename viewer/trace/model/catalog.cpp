#include "trace/model/catalog.h"

#include <algorithm>
#include <stdexcept>

namespace heapscope::trace {
namespace {

std::string full_name(std::string_view language, std::string_view name) {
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

TypeId Catalog::intern_type(std::string_view language, std::string_view name, uint64_t key) {
  for (; indexed_types_ < types.size(); ++indexed_types_) {
    const Type& type = types[indexed_types_];
    for (const uint64_t known_by : {uint64_t{0}, type.key}) {
      type_ids_.try_emplace({full_name(type.language, type.name), known_by}, indexed_types_);
    }
  }
  std::pair wanted(full_name(language, name), key);
  if (const auto found = type_ids_.find(wanted); found != type_ids_.end()) return found->second;
  if (const auto first = type_ids_.find({wanted.first, 0}); first != type_ids_.end() && types[first->second].key == 0) {
    const TypeId id = first->second;
    edit_type(id).key = key;
    return type_ids_[std::move(wanted)] = id;
  }
  types.push_back({.name = std::string(name), .language = std::string(language), .key = key});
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
