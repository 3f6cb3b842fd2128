#pragma once

#include <string>
#include <string_view>

namespace heapscope::web {

// One answer as an element of a page. It is compressed and in base64, so no text of a trace can become markup.
std::string embedded_answer(std::string_view key, std::string_view json);

// The whole page. `mode` is "file", "served" or "comparison"; only a served one may open a connection.
std::string document(std::string_view mode, std::string_view embedded_answers = {});

}  // namespace heapscope::web
