#include "readers/gobject/glib.h"

#include <fmt/core.h>

#include <algorithm>

#include "readers/common/reader.h"

namespace heapscope::readers::gobject {
namespace {

bool is_glib_allocator(std::string_view function) {
  static constexpr std::string_view kAllocators[] = {"g_malloc", "g_realloc", "g_try_",
                                                     "g_slice_", "g_memdup",  "g_aligned_"};
  return std::ranges::any_of(kAllocators, [&](std::string_view start) { return function.starts_with(start); });
}

}  // namespace

Glib::Glib(Heap& heap, const LoadedModule& glib, const LoadedModule* gobject) : heap_(heap), glib_(glib) {
  if (gobject == nullptr) return;
  if (const auto symbol = gobject->file->find_symbol("g_object_unref")) object_unref_ = gobject->bias + symbol->address;
  for (const uint64_t table : pointers_of(glib)) {
    if (quarks_ == 0 && is_quark_table(table)) quarks_ = table;
  }
  // An array of pointers by signal id, from 1 on, to nodes that start with {id, type, name}.
  gobject_pointers_ = pointers_of(*gobject);
  for (const uint64_t table : gobject_pointers_) {
    if (signals_ != 0 || heap.read<uint64_t>(table) != 0) continue;
    const uint64_t first = word_at(heap, table + kWordSize);
    if (half_word_at(heap, first) == 1 && heap.read_string(word_at(heap, first + 2 * kWordSize)) == "notify") {
      signals_ = table;
    }
  }
}

std::vector<uint64_t> Glib::pointers_of(const LoadedModule& module) {
  std::vector<uint64_t> words;
  for (const symbols::Segment& segment : module.file->segments()) {
    for (uint64_t at = round_up(segment.begin, kWordSize); segment.writable && at < segment.end; at += kWordSize) {
      const uint64_t word = word_at(heap_, module.bias + at);
      if (word >= kPageSize && word % kWordSize == 0 && heap_.module_at(word) == nullptr) words.push_back(word);
    }
  }
  return words;
}

// An array of texts by quark, from 1 on.
bool Glib::is_quark_table(uint64_t table) {
  if (heap_.read<uint64_t>(table) != 0) return false;
  for (uint64_t slot = table + kWordSize; heap_.read<char>(word_at(heap_, slot)); slot += kWordSize) {
    if (heap_.read_string(word_at(heap_, slot)) == "GObject") return true;
  }
  return false;
}

std::string Glib::quark_text(uint32_t quark) {
  return quarks_ != 0 ? heap_.read_string(word_at(heap_, quarks_ + quark * kWordSize)) : "";
}

std::string Glib::signal_name(uint32_t id) {
  const uint64_t node = signals_ != 0 ? word_at(heap_, signals_ + id * kWordSize) : 0;
  return half_word_at(heap_, node) == id ? heap_.read_string(word_at(heap_, node + 2 * kWordSize)) : "";
}

bool Glib::is_program_constant(const std::string& text) {
  constexpr uint64_t kMostBytes = 64 << 20;
  if (constants_.empty()) {
    constants_.push_back('\0');
    for (const LoadedModule& module : heap_.process().modules) {
      for (const symbols::Segment& segment : module.file->segments()) {
        const size_t known = constants_.size(), size = segment.end - segment.begin;
        if (module.file->is_system_library() || segment.writable || known + size > kMostBytes) continue;
        constants_.resize(known + size);
        heap_.process().memory->read(module.bias + segment.begin,
                                     std::as_writable_bytes(std::span(constants_).subspan(known)));
      }
    }
  }
  return searches_left_-- > 0 && constants_.find(text.c_str(), 0, text.size() + 1) != std::string::npos;
}

// A "static" string may lie in a buffer that the program filled at run time.
bool Glib::is_read_only(uint64_t address) {
  const LoadedModule* module = heap_.module_at(address);
  return module != nullptr && std::ranges::any_of(module->file->segments(), [&](const symbols::Segment& segment) {
           return !segment.writable && segment.begin <= address - module->bias && address - module->bias < segment.end;
         });
}

std::string Glib::public_quark_name(uint32_t quark) {
  const std::string text = quark_text(quark);
  const bool is_constant =
      !text.empty() && (is_read_only(word_at(heap_, quarks_ + quark * kWordSize)) || is_program_constant(text));
  return is_constant ? text : fmt::format("quark {}", quark);
}

std::string_view Glib::name_of(uint64_t function) {
  if (!holds(function)) return {};
  const auto [entry, is_new] = function_names_.try_emplace(function);
  if (is_new) entry->second = function_at(heap_, function);
  return entry->second;
}

std::string_view Glib::creator_of(NodeId block) {
  const trace::Catalog& catalog = heap_.catalog();
  for (trace::StackId stack = heap_.blocks()[block].stack; stack != 0; stack = catalog.stacks[stack].caller) {
    const std::string_view function = function_of(catalog, catalog.stacks[stack].frame);
    if (!is_glib_allocator(function)) return function;
  }
  return {};
}

Glib::Maker Glib::maker_of(NodeId block) {
  if (is_walked(heap_.blocks()[block])) return Maker::kUnknown;
  const trace::Catalog& catalog = heap_.catalog();
  const auto [entry, is_new] = makers_.try_emplace(heap_.blocks()[block].stack, Maker::kOther);
  Maker& maker = entry->second;
  for (trace::StackId stack = entry->first; is_new && stack != 0; stack = catalog.stacks[stack].caller) {
    const trace::FrameId frame = catalog.stacks[stack].frame;
    const std::string_view function = function_of(catalog, frame);
    if (function == "g_type_create_instance") return maker = Maker::kInstance;
    if (catalog.frames[frame].module != glib_.id) break;
    if (function.starts_with("g_hash_table_new")) return maker = Maker::kHashTable;
    if (function.starts_with("g_list_")) return maker = Maker::kList;
    if (function.starts_with("g_slist_")) return maker = Maker::kSinglyLinkedList;
    if (function.starts_with("g_sequence_")) return maker = Maker::kSequence;
    maker = is_glib_allocator(function) && maker != Maker::kGlib ? Maker::kCaller : Maker::kGlib;
  }
  return maker;
}

}  // namespace heapscope::readers::gobject
