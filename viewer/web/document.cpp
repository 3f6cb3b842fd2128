#include "web/document.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include "output/writers/compress.h"
#include "web/bundle.h"

namespace heapscope::web {

std::string embedded_answer(std::string_view key, std::string_view json) {
  return fmt::format("<script type=\"application/octet-stream\" id=\"answer-{}\">{}</script>\n", key,
                     absl::Base64Escape(output::zlib_compressed(json)));
}

std::string document(std::string_view mode, std::string_view embedded_answers) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; connect-src '{}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>heapscope</title>
<link rel="icon" href="data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E%3Cpath fill='%233b76c9' d='M0 15V11l4-4 3 2 4-8 5 9v5z'/%3E%3C/svg%3E">
<style>{}</style>
</head>
<body data-mode="{}">
<div id="page"><noscript>This report needs JavaScript.</noscript></div>
{}<script>{}</script>
</body>
</html>
)",
                     mode == "served" ? "self" : "none", heapscope_page_style, mode, embedded_answers,
                     heapscope_page_script);
}

}  // namespace heapscope::web
