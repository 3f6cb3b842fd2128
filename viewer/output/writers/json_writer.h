#pragma once

#include <concepts>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace heapscope::output {

// Writes JSON as it goes, so that a million rows need no memory. Bytes that are no UTF-8 become U+FFFD.
//   json.begin_object().field("count", 3).key("rows").begin_array().value("a").end_array().end_object().finish();
class JsonWriter {
 public:
  JsonWriter() = default;  // collects its text for `take`
  explicit JsonWriter(std::FILE* stream) : stream_(stream) {}

  JsonWriter& begin_object() { return open('{'); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return open('['); }
  JsonWriter& end_array() { return close(']'); }
  JsonWriter& key(std::string_view name);

  JsonWriter& value(std::string_view text);
  JsonWriter& value(const char* text) { return value(std::string_view(text)); }
  JsonWriter& value(bool truth) { return raw(truth ? "true" : "false"); }
  JsonWriter& value(double number);
  JsonWriter& value(int64_t number);
  JsonWriter& value(uint64_t number);
  JsonWriter& value(std::signed_integral auto number) { return value(static_cast<int64_t>(number)); }
  JsonWriter& value(std::unsigned_integral auto number) { return value(static_cast<uint64_t>(number)); }
  JsonWriter& null() { return raw("null"); }
  JsonWriter& raw(std::string_view json);  // one value that is JSON already, or several with commas between them

  JsonWriter& field(std::string_view name, const auto& content) { return key(name).value(content); }

  // A key whose value is an array of what `write` writes for each item.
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

  void finish();  // ends the line and hands the rest to the stream
  std::string take();

 private:
  JsonWriter& open(char bracket);
  JsonWriter& close(char bracket);
  void begin_value();
  void drain();

  std::FILE* stream_ = nullptr;
  std::string text_;
  bool needs_comma_ = false;
};

}  // namespace heapscope::output
