#include "support/case_checks.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "support/error.h"

namespace heapscope::test {
namespace {

using Json = nlohmann::json;
using Values = std::map<std::string, std::string>;

void demand(bool holds, const std::string& complaint) {
  if (!holds) throw Error("{}", complaint);
}

Arguments words_of(const std::string& text, char separator = ' ') {
  return absl::StrSplit(text, separator, absl::SkipEmpty());
}

Values values_of(const Arguments& words, size_t first, char separator = '=') {
  Values values;
  for (size_t index = first; index < words.size(); ++index) {
    const size_t split = words[index].find(separator);
    values[words[index].substr(0, split)] = words[index].substr(split + 1);
  }
  return values;
}

std::string take(Values& values, const std::string& key) {
  const auto taken = values.extract(key);
  return taken ? taken.mapped() : "";
}

std::string text_at(const Json& object, const char* key) {
  return object.contains(key) && object[key].is_string() ? object[key].get<std::string>() : "";
}

bool mentions(const std::string& text, const std::string& word) {
  for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
    if ((at == 0 || !absl::ascii_isalnum(text[at - 1])) && !absl::ascii_isalnum(text[at + word.size()])) return true;
  }
  return false;
}

std::string functions_of(const Json& row) {
  std::string text;
  for (const Json& frame : row.at("stack")) text += text_at(frame, "function") + ' ';
  return text;
}

std::string spell(const Json& edges) {
  std::string text;
  for (const Json& edge : edges) {
    for (const char* key : {"from", "field", "strength", "to"}) text += text_at(edge, key) + ' ';
  }
  return text;
}

bool passes_through(const Json& edges, const std::string& names) {
  const Arguments words = words_of(names, ',');
  return std::all_of(words.begin(), words.end(), [&](const std::string& word) { return mentions(spell(edges), word); });
}

bool is_word_character(char character) { return absl::ascii_isalnum(character) || character == '_'; }

// The type itself, with or without its module; not a container of it.
bool is_type(const std::string& type, const std::string& name) {
  if (!type.ends_with(name)) return false;
  const std::string module = type.substr(0, type.size() - name.size());
  const auto fits = [](char character) { return is_word_character(character) || character == '.' || character == ':'; };
  return module.empty() || (!is_word_character(module.back()) && std::all_of(module.begin(), module.end(), fits));
}

void compare_sums(const Json& rows, const Values& wanted) {
  for (const auto& [key, value] : wanted) {
    int64_t sum = 0;
    for (const Json& row : rows) sum += row.at(key).get<int64_t>();
    demand(sum == std::stoll(value), fmt::format("{} is {}, not {}", key, sum, value));
  }
}

void compare_rows_of_type(const Json& answer, Values& values) {
  const std::string name = take(values, "name");
  Json rows = Json::array();
  for (const Json& row : answer.at("rows")) {
    if (is_type(text_at(row, "type"), name)) rows.push_back(row);
  }
  // Any sum over no rows is 0, also for a misspelt name, so a line has to say that it expects none.
  demand(!rows.empty() || (values.contains("count") && values["count"] == "0"), "no row has the type " + name);
  compare_sums(rows, values);
}

void check_runs(const Recording& recording, Values&) {
  demand(recording.ask("summary").at("complete"), "the trace is incomplete");
}

void check_clean(const Recording& recording, Values&) {
  const Json leaks = recording.ask("leaks");
  if (leaks.at("cycles").empty() && leaks.at("lost").empty()) return;
  throw Error("a false leak:\n{}", recording.show("leaks").output);
}

void check_lost(const Recording& recording, Values& values) {
  const Json leaks = recording.ask("leaks");
  demand(leaks.at("cycles").empty(), "reported as a retain cycle");
  int64_t blocks = 0;
  for (const Json& row : leaks.at("lost")) {
    const std::string functions = functions_of(row);
    if (mentions(functions, values.at("site"))) {
      blocks += row.at("count").get<int64_t>();
    } else {
      demand(values.contains("also") && mentions(functions, values["also"]), "blocks are also lost from " + functions);
    }
  }
  demand(values.contains("count") ? blocks == std::stoll(values["count"]) : blocks > 0,
         fmt::format("{} lost blocks from that site", blocks));
}

// Only their ages tell some lost loops from cycles.
void check_any_lost(const Recording& recording, Values&) {
  const Json leaks = recording.ask("leaks");
  for (const Json& cycle : leaks.at("cycles")) demand(cycle.at("likely"), "reported as a certain retain cycle");
  demand(leaks.at("leaked_count") > 0, "no leak");
}

Recording inspect_at_exit(const Scratch& scratch, const Arguments& command, Subject subject) {
  static const Scratch shared;
  static const std::string holder =
      compile(shared, source_path("tests/cases/hold_at_exit.c"), "cc -shared -fPIC $SRC -o $OUT");
  const Child child(command,
                    {.folder = scratch.path(), .environment = {"LD_PRELOAD=" + holder, "G_SLICE=always-malloc"}});
  child.wait_for_text("held at exit");
  std::string target = std::to_string(child.pid());
  if (subject == Subject::kCore) {
    output_of({"gcore", "-o", scratch / "core", target});
    target = scratch / ("core." + target);
  }
  Recording recording = {scratch / "inspected", heapscope({"inspect", target, "-o", scratch / "inspected", "--force"})};
  demand(recording.outcome.status == 0, "inspect failed: " + recording.outcome.error);
  return recording;
}

void check_cycle(const Recording& recording, Values& values) {
  const Json leaks = recording.ask("leaks");
  const Json& cycles = leaks.at("cycles");
  demand(cycles.size() == 1, fmt::format("{} kinds of cycle, not 1", cycles.size()));
  demand(leaks.at("lost").empty(), "blocks that the cycle holds are also reported as lost");
  compare_sums(cycles, {{"count", values.at("count")}});
  demand(passes_through(cycles[0].at("edges"), values.at("through")), "the cycle is " + spell(cycles[0].at("edges")));
  const std::string advice = text_at(cycles[0], "advice");
  demand(!values.contains("advice") || advice.find(values["advice"]) != advice.npos, "advises: " + advice);
  if (!values.contains("weaken")) return;
  const std::string field = text_at(cycles[0].at("weaken"), "field");
  demand(mentions(field, values["weaken"]), "advises to weaken " + field);
}

void check_type(const Recording& recording, Values& values) {
  const Json answer = recording.ask("allocations", {"--by", "type"});
  demand(!answer.at("rows").empty(), "no types");
  compare_rows_of_type(answer, values);
}

void check_refcounts(const Recording& recording, Values& values) {
  compare_rows_of_type(recording.ask("refcounts"), values);
}

void check_layout(const Recording& recording, Values& values) {
  const Json layout = recording.ask("layout", {take(values, "name")});
  Json offsets = Json::object();
  for (const Json& field : layout.at("fields")) offsets[text_at(field, "name")] = field.at("offset");
  compare_sums(Json::array({offsets}), values_of(words_of(take(values, "offsets"), ','), 0, ':'));
  compare_sums(Json::array({layout}), values);
}

void check_why(const Recording& recording, Values& values) {
  const Json answer = recording.ask("why", {values.at("name")});
  std::string paths;
  for (const Json& object : answer.at("objects")) {
    if (passes_through(object.at("path"), values.at("through"))) return;
    paths += '\n' + spell(object.at("path"));
  }
  throw Error("no such path among:{}", paths);
}

void check_growth(const Recording& recording, Values& values) {
  const Json answer = recording.ask("growth");
  for (const Json& generation : answer.at("generations")) {
    if (text_at(generation, "name") != values.at("name")) continue;
    const Json& top = generation.at("owners").at(0);
    demand(passes_through(top.at("path"), values.at("through")) && !passes_through(top.at("path"), values.at("not")),
           "blames " + spell(top.at("path")));
    const int64_t net = top.at("net_bytes");
    return demand(std::stoll(values.at("at_least")) <= net && net <= std::stoll(values.at("at_most")),
                  fmt::format("a net growth of {}", net));
  }
  throw Error("no such generation");
}

std::string innermost_site(const Json& row) {
  for (const Json& frame : row.at("stack")) {
    const std::string name = text_at(frame, "function");
    if (name.starts_with("site_")) return {name.begin(), std::find_if_not(name.begin(), name.end(), is_word_character)};
  }
  return "";
}

void check_sites(const Recording& recording, const std::vector<std::string>& expects,
                 const std::vector<std::string>& callers) {
  const Json answer = recording.ask("allocations", {"--by", "stack"});
  std::map<std::string, Json> by_site;
  for (const Json& row : answer.at("rows")) by_site[innermost_site(row)].push_back(row);

  for (const std::string& line : expects) {
    const Arguments words = words_of(line);
    const Values wanted = values_of(words, 1);
    try {
      compare_sums(by_site[words.at(0)], {{"count", wanted.at("allocations")},
                                          {"bytes", wanted.at("bytes")},
                                          {"persistent_count", wanted.at("live")}});
    } catch (const Error& error) {
      throw Error("{}: {}", words[0], error.what());
    }
  }
  for (const std::string& line : callers) {
    const Arguments words = words_of(line);
    demand(!by_site[words.at(0)].empty(), "no allocation at " + words[0]);
    for (const Json& row : by_site[words[0]]) {
      demand(mentions(functions_of(row), words.at(1)), fmt::format("no {} in {}", words[1], functions_of(row)));
    }
  }
}

}  // namespace

CaseRun run_for_sites(int status, const std::vector<std::string>& expects, const std::vector<std::string>& callers) {
  return {"sites", {}, {}, status, [=](const Recording& recording) { check_sites(recording, expects, callers); }};
}

CaseRun run_for_case_line(const std::string& line) {
  static const std::map<std::string, void (*)(const Recording&, Values&)> kChecks = {
      {"runs", check_runs},     {"clean", check_clean}, {"lost", check_lost},
      {"cycle", check_cycle},   {"type", check_type},   {"refcounts", check_refcounts},
      {"layout", check_layout}, {"why", check_why},     {"growth", check_growth},
  };
  const Arguments words = words_of(line);
  const std::string& check = words.at(1);
  demand(kChecks.contains(check), "there is no check named " + check);
  Values values = values_of(words, 2);
  Arguments options = words_of(take(values, "option"));
  if (options.empty() && check == "refcounts") options = {"--refcounts"};
  return {line, words[0] == "-" ? Arguments{} : Arguments{words[0]}, options, 0,
          [check, values](const Recording& recording) mutable { kChecks.at(check)(recording, values); }};
}

void require_unchanged(const Outcome& plain, const Outcome& traced, int status) {
  demand(plain.status == status,
         fmt::format("a broken case: its status is {} untraced: {}", plain.status, plain.error));
  demand(traced.status == status, fmt::format("status {}, not {}: {}", traced.status, status, traced.error));
  demand(traced.output == plain.output, "the program's output changed");
}

void check_run(const Scratch& scratch, const std::string& program, const CaseRun& wanted) {
  Arguments command = wanted.arguments;
  command.insert(command.begin(), program);
  const Outcome plain = run(command, {.folder = scratch.path()});
  const Recording recording = record(scratch, command, wanted.options);
  require_unchanged(plain, recording.outcome, wanted.status);
  wanted.check(recording);
}

void check_inspected_case_line(const Scratch& scratch, const std::string& program, const std::string& line,
                               Subject subject) {
  static const std::map<std::string, void (*)(const Recording&, Values&)> kChecks = {
      {"clean", check_clean}, {"lost", check_any_lost}, {"cycle", check_cycle}, {"why", check_why}};
  const Arguments words = words_of(line);
  Values values = values_of(words, 2);
  if (!kChecks.contains(words.at(1)) || values.contains("option")) return;
  const Arguments command = words[0] == "-" ? Arguments{program} : Arguments{program, words[0]};
  kChecks.at(words[1])(inspect_at_exit(scratch, command, subject), values);
}

}  // namespace heapscope::test
