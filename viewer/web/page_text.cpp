#include "web/page_text.h"

#include "support/text.h"

namespace heapscope::web {

std::string page_text(std::string_view text) {
  constexpr size_t kLongestText = 3000;
  return text.size() > kLongestText ? ellipsize(printable(text), kLongestText) : printable(text);
}

void write_name(output::JsonWriter& json, std::string_view whole, std::string_view shortened) {
  json.begin_array().value(page_text(whole));
  if (shortened != whole) json.value(page_text(shortened));
  json.end_array();
}

}  // namespace heapscope::web
