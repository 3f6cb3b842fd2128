#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "analysis/stacks/calls.h"
#include "analysis/graph/links.h"
#include "analysis/replay/sampling.h"
#include "output/writers/json_writer.h"
#include "output/writers/table.h"

namespace heapscope::web {

// Printable, and of a bounded length. The page names categories and files by this text.
std::string page_text(std::string_view text);

// The name by which the page knows a key of GroupBy::kCategory.
std::string category_name(const analysis::Calls& calls, uint64_t category);

// The stacks that one answer mentions, as a tree of calls.
class StackTable {
 public:
  explicit StackTable(const analysis::Calls& calls) : calls_(calls) {}

  uint32_t add(trace::StackId stack);
  // `stack`, then a stand-in for the calls that were merged, then `responsible` unless `stack` has it.
  uint32_t add_merged(trace::StackId stack, const analysis::Call* responsible);

  uint32_t location_of(const analysis::Call& call);

  void write(output::JsonWriter& json) const;

 private:
  struct Location {
    uint32_t function;
    uint32_t file;
    uint32_t line;
    std::string_view role;
  };
  struct Function {
    analysis::FunctionId id;
    std::string_view stand_in;  // if not empty, there is no such function
  };

  uint32_t node(uint32_t caller, uint32_t location);
  uint32_t stand_in(std::string_view name);

  const analysis::Calls& calls_;
  std::vector<Function> functions_;
  std::vector<trace::StringId> files_;
  std::vector<Location> locations_;
  std::vector<std::pair<uint32_t, uint32_t>> nodes_{{0, 0}};  // caller and location
  absl::flat_hash_map<analysis::FunctionId, uint32_t> function_index_;
  absl::flat_hash_map<trace::StringId, uint32_t> file_index_;
  absl::flat_hash_map<const analysis::Call*, uint32_t> location_index_;
  absl::flat_hash_map<std::string_view, uint32_t> stand_in_index_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> node_index_;
  absl::flat_hash_map<trace::StackId, uint32_t> node_of_stack_;
};

// One answer to the page: a JSON object, with the shapes that several answers share. They are declared in
// page/data/answers.ts and snapshot_answers.ts.
class Answer : public output::JsonWriter {
 public:
  explicit Answer(const analysis::Calls& calls) : calls(calls), stacks(calls) { begin_object(); }

  // Each of these writes one key of the open object.
  void text(std::string_view name, std::string_view content) { field(name, page_text(content)); }
  void type_name(std::string_view name, std::string_view type);
  void function_name(std::string_view name, std::string_view function);
  void amount(std::string_view name, const analysis::Amount& amount);
  void position(std::string_view name, std::string_view file, uint32_t line);
  void stack(trace::StackId stack) { field("stack", stacks.add(stack)); }
  void category(uint64_t key);
  void links(std::string_view name, std::span<const analysis::Link> links);

  // An array of what `write` writes for each item.
  void list(std::string_view name, const auto& items, const auto& write) {
    key(name).begin_array();
    for (const auto& item : items) write(item);
    end_array();
  }
  void column(std::string_view name, const auto& items, const auto& get) {
    list(name, items, [&](const auto& item) { value(get(item)); });
  }
  void objects(std::string_view name, const auto& items, const auto& write_keys) {
    list(name, items, [&](const auto& item) {
      begin_object();
      write_keys(item);
      end_object();
    });
  }
  void lines(std::string_view name, const std::vector<std::string>& lines) { column(name, lines, page_text); }

  void category_keys(uint64_t key);
  void link_keys(const analysis::Link& link);

  std::string close();  // adds the stacks

  const analysis::Calls& calls;
  StackTable stacks;
};

using output::first_rows;

}  // namespace heapscope::web
