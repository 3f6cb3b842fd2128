#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "analysis/graph/leaks.h"
#include "output/result_writer.h"

namespace heapscope::output {

// "in tests Writer.Revises (2), Reader.Resumes", as whole lines that start with `indent` spaces. It names at most
// `limit`.
std::string tests_text(const analysis::Provenance& provenance, size_t indent, size_t limit);

// The file's name; empty for a finding of the program's own.
std::string library_text(const trace::Catalog& catalog, const analysis::Provenance& provenance);

void write_known(JsonWriter& json, std::span<const analysis::KnownGroup> known);

// The keys `tests`, `library`, `known_reason` and `variants`.
void write_provenance_keys(ResultWriter& out, const analysis::Provenance& provenance);

}  // namespace heapscope::output
