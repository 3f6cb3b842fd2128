#pragma once

#include <string>
#include <string_view>

#include "output/writers/json_writer.h"

namespace heapscope::web {

// Printable, and of a bounded length. The page names categories and files by this text.
std::string page_text(std::string_view text);

// [whole, shortened], or [whole] where the two are the same.
void write_name(output::JsonWriter& json, std::string_view whole, std::string_view shortened);

}  // namespace heapscope::web
