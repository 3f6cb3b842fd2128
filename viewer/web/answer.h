#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "output/result_writer.h"
#include "output/writers/table.h"
#include "web/page_text.h"
#include "web/stack_table.h"

namespace heapscope::web {

// The name by which the page knows a key of GroupBy::kCategory.
std::string category_name(const analysis::Calls& calls, uint64_t category);

class Answer;

// Writes the commands' results into an answer: with printable text, shortened names, stacks by their number in the
// answer's table, and what the page needs to lead from a finding to its source and to the graph.
class PageResults : public output::ResultWriter {
 public:
  PageResults(Answer& answer, const trace::Catalog& catalog);

  void text(std::string_view key, std::string_view content) override;
  void type_name(std::string_view key, std::string_view name) override;
  void stack_value(trace::StackId id) override;

  void extend(const analysis::Link& link) override;
  void extend(const analysis::CycleGroup& cycle, const analysis::Advice& advice) override;
  void extend(const analysis::LostPart& part) override;
  void extend(const analysis::Example& example) override;
  void extend(const trace::Field& field) override;

 private:
  Answer& answer_;
};

// One answer to the page: a JSON object, with the shapes that several answers share. They are declared in
// page/data/answers.ts and snapshot_answers.ts.
class Answer : public output::JsonWriter {
 public:
  explicit Answer(const analysis::Calls& calls) : calls(calls), stacks(calls), results(*this, calls.catalog()) {
    begin_object();
  }

  // Each of these writes one key of the open object.
  void text(std::string_view name, std::string_view content) { field(name, page_text(content)); }
  void type_name(std::string_view name, std::string_view type);
  void amount(std::string_view name, const analysis::Amount& amount);
  void position(std::string_view name, std::string_view file, uint32_t line);
  void stack(trace::StackId stack) { field("stack", stacks.add(stack)); }
  void category(uint64_t key);
  void lines(std::string_view name, const std::vector<std::string>& lines) { column(name, lines, page_text); }

  void category_keys(uint64_t key);
  // Registers a category. Registered categories whose short names would be equal keep their whole names.
  void tell_apart(uint64_t key);

  std::string close();  // adds the stacks

  const analysis::Calls& calls;
  StackTable stacks;
  PageResults results;

 private:
  absl::flat_hash_map<std::string, uint32_t> uses_of_short_name_;
};

using output::first_rows;

}  // namespace heapscope::web
