#pragma once

#include <string>
#include <string_view>

#include "analysis/graph/leaks.h"
#include "output/stacks.h"
#include "output/writers/json_writer.h"

namespace heapscope::output {

// Each result has one function that writes its JSON, for the commands and for the page. This class has all that differs
// between the two. This base class writes what docs/json.md describes; the page derives its own.
class ResultWriter {
 public:
  ResultWriter(JsonWriter& json, const trace::Catalog& catalog) : json(json), catalog(catalog), stacks_(catalog) {}
  virtual ~ResultWriter() = default;

  // Each of these writes one key of the open object. Their text comes from a traced program.
  virtual void text(std::string_view key, std::string_view content) { json.field(key, content); }
  virtual void type_name(std::string_view key, std::string_view name) { json.field(key, name); }
  void stack(trace::StackId id) {
    json.key("stack");
    stack_value(id);
  }

  virtual void stack_value(trace::StackId id) { stacks_.write(json, id); }

  // Called within the object of each of these, for keys that only the page needs.
  virtual void extend(const analysis::Link& /*link*/) {}
  virtual void extend(const analysis::CycleGroup& /*cycle*/, const analysis::Advice& /*advice*/) {}
  virtual void extend(const analysis::LostPart& /*part*/) {}
  virtual void extend(const analysis::Example& /*example*/) {}
  virtual void extend(const trace::Field& /*field*/) {}

  JsonWriter& json;
  const trace::Catalog& catalog;

 private:
  StackJson stacks_;
};

// The keys NAME_count and NAME_bytes.
inline void write_amount(JsonWriter& json, const std::string& name, const analysis::Amount& amount) {
  json.field(name + "_count", amount.count).field(name + "_bytes", amount.bytes);
}

}  // namespace heapscope::output
